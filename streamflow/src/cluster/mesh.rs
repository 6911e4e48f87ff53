//! Carries letters between the processes, on Timely.
//!
//! The dataflow is an input and an exchange. Every process posts its letters for each *tick*, which is a timestamp, and
//! Timely's frontier says when all of a tick's letters have arrived. The worker has a thread of its own, so letters move
//! while the job computes, and it sees only bytes.

use super::channel::Direction;
use super::link::{Connection, Link};
use super::meeting::{Greeting, MEETING_FRAMES, meet};
use super::{Cluster, duration, parting};
use crate::error::{Error, Flow};
use crate::source::Wake;
use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded, unbounded};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::dataflow::InputHandle;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Input, Operator};
use timely::worker::{Config, Worker};

/// So many heartbeats fit in the timeout.
const BEATS: u32 = 5;
/// How long a process that fails waits for its peers to hear why.
const GRACE: Duration = Duration::from_millis(500);

/// Records for one stage and one lane, in order of position.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Among the epochs of its tick.
    pub(crate) epoch: usize,
    pub(crate) stage: usize,
    pub(crate) lane: usize,
    #[serde(with = "serde_bytes")]
    pub(crate) heads: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub(crate) values: Vec<u8>,
}

/// What one process has for another in one tick.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Letter {
    tick: u64,
    to: usize,
    pub(crate) from: usize,
    #[serde(with = "serde_bytes")]
    pub(crate) note: Vec<u8>,
    pub(crate) runs: Vec<Run>,
}

pub(super) enum Event {
    Arrived(Letter),
    /// All letters of the ticks before this one have arrived.
    Reached(u64),
    Lost(Error),
    /// The worker has ended.
    Closed,
}

enum Command {
    Post(Vec<Letter>),
    Finish,
    Abandon,
}

pub(crate) struct Mesh {
    cluster: Cluster,
    /// One for each process, for the next tick.
    pub(crate) outbox: Vec<Letter>,
    /// How many ticks have been posted, have arrived in full, and have been taken.
    posted: u64,
    reached: u64,
    taken: u64,
    arrived: Vec<Letter>,
    failure: Option<Error>,
    is_closed: bool,
    commands: Sender<Command>,
    events: Receiver<Event>,
    connections: Vec<Arc<Connection>>,
    parting: Arc<OnceLock<Vec<u8>>>,
    /// The worker comes first. The others beat for as long as `alive` is there.
    threads: Vec<JoinHandle<()>>,
    alive: Option<Sender<()>>,
}

impl Mesh {
    /// Also returns how many threads each process has.
    pub(crate) fn connect(
        cluster: Cluster,
        own: &Greeting,
        heed: &mut dyn FnMut() -> Flow,
    ) -> Result<(Self, Vec<usize>), Error> {
        let (channels, threads): (Vec<_>, Vec<_>) = meet(&cluster, own, heed)?.into_iter().unzip();
        let ((commands, orders), (reports, events), (alive, pulse)) =
            (unbounded(), unbounded(), bounded::<()>(0));
        let (timeout, parting, index) = (duration(cluster.timeout), Arc::default(), own.index);
        let (mut connections, mut links) = (Vec::new(), Vec::new());
        for (peer, channel) in channels.into_iter().enumerate() {
            channel.iter().try_for_each(|channel| channel.socket.set_read_timeout(Some(timeout)))?;
            let connection = channel.map(|channel| Connection {
                channel,
                outward: Some(Direction::at(MEETING_FRAMES)).into(),
                peer: cluster.name(peer),
                timeout,
                parting: Arc::clone(&parting),
                events: reports.clone(),
                bytes_sent: Arc::clone(&cluster.bytes_sent),
            });
            let connection = connection.map(Arc::new);
            connections.extend(connection.clone());
            links.push(connection.map(Link::new));
        }
        let worker = thread::Builder::new().name("streamflow-mesh".to_owned()).spawn(move || {
            let outcome = crate::blame::catch(|| work(links, index, &orders, reports.clone()));
            let last = outcome.err().map(Event::Lost).into_iter().chain([Event::Closed]);
            last.for_each(|event| drop(reports.send(event)));
        })?;
        let mut mesh = Self {
            outbox: vec![Letter::default(); cluster.hosts.len()],
            cluster,
            posted: 0,
            reached: 0,
            taken: 0,
            arrived: Vec::new(),
            failure: None,
            is_closed: false,
            commands,
            events,
            connections,
            parting,
            threads: vec![worker],
            alive: Some(alive),
        };
        for connection in mesh.connections.clone() {
            let pulse = pulse.clone();
            mesh.threads.push(thread::Builder::new().name("streamflow-beat".to_owned()).spawn(
                move || {
                    while pulse.recv_timeout(timeout / BEATS) == Err(RecvTimeoutError::Timeout) {
                        connection.beat();
                    }
                },
            )?);
        }
        Ok((mesh, threads))
    }

    pub(crate) fn name(&self, process: usize) -> String {
        self.cluster.name(process)
    }

    fn command(&self, command: Command) {
        let _the_worker_has_ended = self.commands.send(command);
        self.threads[0].thread().unpark();
    }

    /// Sends the outbox as the next tick.
    pub(crate) fn post(&mut self) {
        let (tick, from) = (self.posted, self.cluster.index);
        let letters = self.outbox.iter_mut().map(std::mem::take).enumerate();
        let letters = letters.filter(|(_, letter)| !letter.note.is_empty() || !letter.runs.is_empty());
        let letters = letters.map(|(to, letter)| Letter { tick, to, from, ..letter }).collect();
        self.command(Command::Post(letters));
        self.posted += 1;
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Arrived(letter) => self.arrived.push(letter),
            Event::Reached(tick) => self.reached = tick,
            Event::Lost(failure) => _ = self.failure.get_or_insert(failure),
            Event::Closed => self.is_closed = true,
        }
    }

    fn listen(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.note(event);
        }
    }

    /// Whether a letter waits to be taken.
    pub(crate) fn has_mail(&mut self) -> Result<bool, Error> {
        self.listen();
        self.failure.take().map_or(Ok(!self.arrived.is_empty()), Err)
    }

    /// The letters of the oldest tick that has not been taken, by sender, once all of them have arrived.
    pub(crate) fn take(&mut self) -> Result<Option<Vec<Letter>>, Error> {
        self.listen();
        if self.reached <= self.taken {
            return self.failure.take().map_or(Ok(None), Err);
        }
        let mut letters: Vec<_> = self.arrived.extract_if(.., |letter| letter.tick == self.taken).collect();
        letters.sort_by_key(|letter| letter.from);
        self.taken += 1;
        Ok(Some(letters))
    }

    pub(crate) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.events);
    }

    /// Waits until every peer has finished too, or is lost.
    pub(crate) fn finish(&mut self) {
        self.command(Command::Finish);
        while !self.is_closed
            && self.failure.is_none()
            && let Ok(event) = self.events.recv()
        {
            self.note(event);
        }
    }

    /// Gives the peers `error` as the reason, when this is dropped.
    pub(crate) fn fail(&self, error: &Error) {
        self.parting.get_or_init(|| parting::encode(error, &self.name(self.cluster.index)));
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        self.fail(&Error::new("its job has ended"));
        self.command(Command::Abandon);
        let deadline = Instant::now() + GRACE;
        while !self.is_closed
            && let Ok(event) = self.events.recv_deadline(deadline)
        {
            self.note(event);
        }
        self.connections.iter().for_each(|connection| connection.cut());
        self.alive = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn work(links: Vec<Option<Link>>, index: usize, commands: &Receiver<Command>, events: Sender<Event>) -> Flow {
    let hooks = Hooks::default();
    let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    // Dropped after the worker, it waits for the threads that read and write the links.
    let (mut builders, _network) = initialize_networking_from_sockets(local, links, index, 1, hooks)?;
    let allocator = Allocator::Tcp(builders.remove(0).build());
    // A worker without a timer never sleeps.
    let mut worker =
        Worker::new(Config::default().idle_spin(Duration::ZERO), allocator, Some(Instant::now()));
    let (mut input, mut reached) = (InputHandle::new(), 0);
    worker.dataflow::<u64, _, _>(|scope| {
        let letters = scope.input_from(&mut input).container::<Vec<Letter>>();
        letters.sink(
            Exchange::new(|letter: &Letter| letter.to as u64),
            "Deliver",
            move |(letters, frontier)| {
                let report = |event| drop(events.send(event));
                letters.for_each(|_, letters| letters.drain(..).map(Event::Arrived).for_each(report));
                let next = frontier.frontier().first().copied().unwrap_or(u64::MAX);
                if std::mem::replace(&mut reached, next) != next {
                    report(Event::Reached(next));
                }
            },
        );
    });
    let mut input = Some(input);
    while worker.has_dataflows() {
        match (commands.try_recv(), &mut input) {
            (Ok(Command::Post(mut letters)), Some(input)) => {
                input.send_batch(&mut letters);
                input.advance_to(input.time() + 1);
            }
            (Ok(Command::Finish), _) => input = None,
            (Err(TryRecvError::Empty), _) => _ = worker.step_or_park(None),
            _ => break,
        }
    }
    Ok(())
}
