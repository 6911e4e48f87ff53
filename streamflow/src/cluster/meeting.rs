//! Connects every process to every other, and checks that they run the same job.
//!
//! Each process dials those before it and answers those after it. A connection counts only once the other side has shown
//! that it has the secret, and each is greeted on a thread of its own, so strangers delay nobody.
//!
//! A process that has all of its connections tells each peer so, and goes on once all have told it. Otherwise it would take
//! a peer that is still waiting for a third for one that has fallen silent.

use super::channel::{Channel, Direction};
use super::{Cluster, duration};
use crate::checkpoint::Saved;
use crate::error::{Error, ErrorKind, Flow};
use crossbeam::channel::{Sender, unbounded};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

/// How long one attempt waits for each answer.
const PATIENCE: Duration = Duration::from_secs(5);
/// Beyond so many callers that are being greeted, besides the peers, the oldest is dropped.
const MAX_STRANGERS: usize = 64;
const POLL_INTERVALS: [Duration; 2] = [Duration::from_micros(200), Duration::from_millis(20)];
/// Each side sends its greeting, and then an empty frame when it is ready.
pub(super) const MEETING_FRAMES: u64 = 2;

/// What a process says of itself.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub(crate) index: usize,
    pub(crate) threads: usize,
    /// What all processes must have in common, in words and as a hash. The first is the list of hosts.
    pub(crate) facts: Vec<(String, u64)>,
}

#[derive(Clone, Copy)]
enum Contact {
    Dialed(usize),
    Caller(SocketAddr),
}

type Attempt = (Contact, io::Result<(Channel, Greeting)>);

#[derive(Default)]
struct Seat {
    channel: Option<Channel>,
    /// Whether the peer has said on that channel that it is ready, and whether it has been told so of this process.
    is_ready: bool,
    is_told: bool,
    /// It stays when the channel is lost.
    greeting: Option<Greeting>,
    is_being_dialed: bool,
    next_dial: Option<Instant>,
    obstacle: Option<io::Error>,
}

struct Meeting<'a> {
    cluster: &'a Cluster,
    own: &'a Greeting,
    seats: Vec<Seat>,
    /// The connections that are being greeted, so that they can be hung up on.
    callers: VecDeque<(SocketAddr, TcpStream)>,
    attempts: Sender<Attempt>,
    mismatch: Option<Error>,
}

/// A channel to each process but this one, and the number of threads of each. `heed` may end the wait.
pub(super) fn meet(
    cluster: &Cluster,
    own: &Greeting,
    heed: &mut dyn FnMut() -> Flow,
) -> Result<Vec<(Option<Channel>, usize)>, Error> {
    let address = cluster.listen_on.as_ref().unwrap_or(&cluster.hosts[own.index]);
    let listener = TcpListener::bind(address).map_err(|cause| {
        let hint = "check the index, and see `Cluster::listen_on` if the address is not this machine's own";
        io::Error::new(
            cause.kind(),
            format!("process {} cannot listen on {address}: {cause}; {hint}", own.index),
        )
    })?;
    listener.set_nonblocking(true)?;
    let ((attempts, outcomes), start) = (unbounded(), Instant::now());
    let seats = cluster.hosts.iter().map(|_| Seat::default()).collect();
    let mut meeting = Meeting { cluster, own, seats, callers: VecDeque::new(), attempts, mismatch: None };
    while !meeting.is_over() {
        heed()?;
        if start.elapsed() > duration(cluster.connect_timeout) {
            return Err(meeting.mismatch.take().unwrap_or_else(|| meeting.absentees()));
        }
        let pause = (start.elapsed() / 16).clamp(POLL_INTERVALS[0], POLL_INTERVALS[1]);
        iter::from_fn(|| listener.accept().ok())
            .take(MAX_STRANGERS)
            .for_each(|caller| meeting.answer(caller));
        meeting.dial()?;
        for attempt in outcomes.recv_timeout(pause).into_iter().chain(outcomes.try_iter()) {
            meeting.seat(attempt, pause * 8)?;
        }
        let is_ready = meeting.mismatch.is_none() && meeting.has_every_channel();
        for seat in &mut meeting.seats {
            // A peer may give up or be restarted while another is still awaited.
            if seat.converse(is_ready).is_err() {
                seat.channel = None;
            }
        }
    }
    let seated = |seat: &mut Seat| (seat.channel.take(), seat.greeting.as_ref().unwrap_or(own).threads);
    meeting.mismatch.take().map_or_else(|| Ok(meeting.seats.iter_mut().map(seated).collect()), Err)
}

impl Seat {
    /// Says whether this process `is_ready`, and hears whether the peer is, without waiting.
    fn converse(&mut self, is_ready: bool) -> io::Result<()> {
        let Some(channel) = &self.channel else { return Ok(()) };
        if is_ready && !std::mem::replace(&mut self.is_told, true) {
            channel.send(&mut Direction::at(MEETING_FRAMES - 1), 0, &[])?;
        }
        if has_bytes(&channel.socket)? && !std::mem::replace(&mut self.is_ready, true) {
            channel.receive(&mut Direction::at(MEETING_FRAMES - 1))?;
        }
        Ok(())
    }
}

/// It is an error if the connection has closed.
fn has_bytes(socket: &TcpStream) -> io::Result<bool> {
    socket.set_nonblocking(true)?;
    let peeked = socket.peek(&mut [0]);
    socket.set_nonblocking(false)?;
    match peeked {
        Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(false),
        peeked => peeked.map(|_| true),
    }
}

fn connect(host: &str) -> io::Result<TcpStream> {
    let mut outcome = Err(io::Error::other("the name has no address"));
    for address in host.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    outcome
}

fn greet(
    socket: TcpStream,
    key: &[u8; 32],
    own: &Greeting,
    is_dialer: bool,
) -> io::Result<(Channel, Greeting)> {
    socket.set_nonblocking(false)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let channel = Channel::shake_hands(socket, key, is_dialer)?;
    channel.send(&mut Direction::default(), 0, &Saved::of(own).map_err(io::Error::other)?.0)?;
    let theirs =
        Saved(channel.receive(&mut Direction::default())?.1.to_vec()).get().map_err(io::Error::other)?;
    Ok((channel, theirs))
}

impl Meeting<'_> {
    fn peers(&self) -> impl Iterator<Item = (usize, &Seat)> {
        self.seats.iter().enumerate().filter(|(index, _)| *index != self.own.index)
    }

    fn has_every_channel(&self) -> bool {
        self.peers().all(|(_, seat)| seat.channel.is_some())
    }

    /// After a mismatch, every peer is still greeted once, so that none waits in vain.
    fn is_over(&self) -> bool {
        self.peers().all(|(_, seat)| match self.mismatch {
            Some(_) => seat.greeting.is_some(),
            None => seat.channel.is_some() && seat.is_ready && seat.is_told,
        })
    }

    /// Nothing can interrupt the lookup of a name, so the thread is left to end by itself.
    fn attempt(
        &self,
        contact: Contact,
        socket: impl FnOnce() -> io::Result<TcpStream> + Send + 'static,
    ) -> io::Result<()> {
        let (key, own, attempts) = (self.cluster.key("links"), self.own.clone(), self.attempts.clone());
        let work = move || {
            let outcome =
                socket().and_then(|it| greet(it, &key, &own, matches!(contact, Contact::Dialed(_))));
            let _the_meeting_is_over = attempts.send((contact, outcome));
        };
        thread::Builder::new().name("streamflow-greet".to_owned()).spawn(work).map(drop)
    }

    /// A caller that there is no thread or descriptor for is dropped, and a peer calls again.
    fn answer(&mut self, (caller, address): (TcpStream, SocketAddr)) {
        if self.callers.len() >= MAX_STRANGERS + self.seats.len() {
            self.callers.pop_front().into_iter().for_each(hang_up);
        }
        if let Ok(copy) = caller.try_clone()
            && self.attempt(Contact::Caller(address), || Ok(caller)).is_ok()
        {
            self.callers.push_back((address, copy));
        }
    }

    fn dial(&mut self) -> Flow {
        for peer in 0..self.own.index {
            let Seat { channel, is_being_dialed, next_dial, .. } = &self.seats[peer];
            if channel.is_none() && !is_being_dialed && next_dial.is_none_or(|next| next <= Instant::now()) {
                let host = self.cluster.hosts[peer].clone();
                self.attempt(Contact::Dialed(peer), move || connect(&host))?;
                self.seats[peer].is_being_dialed = true;
            }
        }
        Ok(())
    }

    fn seat(&mut self, (contact, outcome): Attempt, pause: Duration) -> Flow {
        let dialed = match contact {
            Contact::Dialed(peer) => {
                let seat = &mut self.seats[peer];
                (seat.is_being_dialed, seat.next_dial) = (false, Some(Instant::now() + pause));
                Some(peer)
            }
            Contact::Caller(address) => {
                self.callers.retain(|caller| caller.0 != address);
                None
            }
        };
        let (channel, greeting) = match (outcome, dialed) {
            (Ok(greeted), _) => greeted,
            (Err(cause), Some(peer)) => {
                self.seats[peer].obstacle = Some(cause);
                return Ok(());
            }
            (Err(cause), None) => {
                tracing::debug!(%cause, "a connection that is not from a peer was dropped");
                return Ok(());
            }
        };
        let (own, peer) = (self.own, greeting.index);
        if greeting.facts.first() != own.facts.first() {
            let hosts = self.cluster.hosts.join(",");
            return Err(Error::setup(format!(
                "process {peer} has another list of hosts than this one's, {hosts}"
            )));
        }
        if dialed.map_or(peer <= own.index || peer >= self.seats.len(), |dialed| dialed != peer) {
            return Err(Error::setup(format!("two processes have been given the index {peer}")));
        }
        if let Some((what, _)) = own.facts.iter().find(|fact| !greeting.facts.contains(fact)) {
            let (theirs, ours) = (self.cluster.name(peer), self.cluster.name(own.index));
            self.mismatch.get_or_insert(Error::setup(format!(
                "{theirs} and {ours} do not run the same job: they differ in {what}. Start the same program, with the \
                 same settings, on every host"
            )));
        }
        let seat = &mut self.seats[peer];
        (seat.channel, seat.greeting, seat.obstacle) = (Some(channel), Some(greeting), None);
        (seat.is_ready, seat.is_told) = (false, false);
        Ok(())
    }

    fn absentees(&self) -> Error {
        let has_all = self.has_every_channel();
        let is_absent = |seat: &Seat| if has_all { !seat.is_ready } else { seat.channel.is_none() };
        let absent = self.peers().filter(|(_, seat)| is_absent(seat)).map(|(peer, seat)| {
            let why = match &seat.obstacle {
                None if has_all => "has reached this process, but not all of the others".to_owned(),
                None => "has not called, or has another secret".to_owned(),
                Some(cause) => match cause.kind() {
                    io::ErrorKind::UnexpectedEof
                    | io::ErrorKind::InvalidData
                    | io::ErrorKind::ConnectionReset => {
                        "has another secret, or is another program".to_owned()
                    }
                    io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => "does not answer".to_owned(),
                    _ => format!("cannot be reached: {cause}"),
                },
            };
            format!("{} {why}", self.cluster.name(peer))
        });
        let (absent, wait) = (absent.collect::<Vec<_>>().join("; "), duration(self.cluster.connect_timeout));
        Error::of(ErrorKind::Timeout, format!("the cluster is not complete after {wait:?}: {absent}"))
    }
}

fn hang_up((_, socket): (SocketAddr, TcpStream)) {
    let _already_closed = socket.shutdown(Shutdown::Both);
}

impl Drop for Meeting<'_> {
    fn drop(&mut self) {
        self.callers.drain(..).for_each(hang_up);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::millis;

    #[test]
    fn a_process_waits_for_peers_that_have_not_reached_each_other() {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let hosts = listeners.each_ref().map(|listener| listener.local_addr().unwrap().to_string());
        // Process 1 listens elsewhere, so nothing answers process 2 at its address.
        let [first, _silent, _] = listeners;
        drop(first);
        let attend = |index, wait, heed: &mut dyn FnMut() -> Flow| {
            let cluster = Cluster::new(&hosts, index, "0123456789abcdef").connect_timeout(millis(wait));
            let cluster = if index > 0 { cluster.listen_on("127.0.0.1:0") } else { cluster };
            meet(&cluster, &Greeting { index, threads: 1, facts: Vec::new() }, heed).err()
        };
        let outcome = std::sync::OnceLock::new();
        thread::scope(|scope| {
            for index in 1..3 {
                let (attend, outcome) = (&attend, &outcome);
                let mut heed = move || outcome.get().map_or(Ok(()), |_| Err(Error::new("the test is over")));
                scope.spawn(move || drop(attend(index, 60_000, &mut heed)));
            }
            outcome.get_or_init(|| attend(0, 1500, &mut || Ok(())).map(|error| error.to_string()));
        });
        let error = outcome.into_inner().flatten().expect("process 0 does not go on alone");
        assert!(error.contains("process 1 (") && error.contains("but not all of the others"), "{error}");
    }
}
