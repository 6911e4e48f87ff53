//! The life of a job that is one process of a cluster.
//!
//! The job goes by *epochs*. In each, every process reads its share of the sources and sends a [`Header`] to all. An
//! epoch then moves one stage further with each tick of the [`Mesh`], while later epochs follow it.
//!
//! What the cluster does next is decided from the headers alone, in the [`Agreement`]. So every process posts and takes
//! the same ticks in the same order, and needs no coordinator. Process 0 also has the tail, and writes the checkpoints.

mod agreement;
mod checkpoints;
mod header;
mod opening;
mod pace;
mod reading;
mod strays;
mod watermarks;

use super::{Driver, Program, turns};
use crate::blame;
use crate::cluster::mesh::{Letter, Mesh, Run};
use crate::control::cancelled;
use crate::error::{Error, Flow};
use crate::job::Shutdown;
use crate::operator::END;
use crate::runtime::plan::StageKind;
use crate::runtime::remote::{Depot, Duty, Mail, Schedule, branch_step};
use crate::runtime::round::Task;
use crate::source::{Status, Wake};
use agreement::Agreement;
use header::Header;
use pace::Cost;
use reading::{Input, Purpose};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many ticks may be on their way. With two, a process computes while its last letters travel.
const DEPTH: usize = 2;

pub(super) struct Member {
    pub(super) mesh: Mesh,
    index: usize,
    agreement: Agreement,
    /// One for each source.
    inputs: Vec<Input>,
    /// The epochs of each tick that has been posted and not taken, and those of the next.
    in_flight: VecDeque<Vec<Epoch>>,
    onward: Vec<Epoch>,
    /// The first failure of this process's first stage and the id of its morsel, until it is known to be the cluster's first.
    failure: Option<(u32, Error)>,
    /// How many checkpoints have been begun, and how many the sources have been told are durable.
    checkpoints: u64,
    committed: u64,
}

#[derive(Default)]
struct Epoch {
    /// The last that it has been through.
    stage: usize,
    schedule: Arc<Schedule>,
    /// What has arrived for its later stages.
    runs: Vec<Run>,
    cost: Cost,
}

pub(super) struct Session<'a, 'job> {
    driver: &'a mut Driver<dyn Program + 'job>,
    member: &'a mut Member,
}

impl<'job> Driver<dyn Program + 'job> {
    pub(super) fn run_as_member(&mut self) -> Flow {
        self.in_session(|session| session.run())?;
        self.job.member = None;
        Ok(())
    }

    fn in_session(&mut self, work: impl FnOnce(&mut Session<'_, 'job>) -> Flow) -> Flow {
        let mut member = self.job.member.take().expect("the job has joined its cluster");
        let flow = blame::catch(|| work(&mut Session { driver: self, member: &mut member }));
        self.job.member = Some(member);
        flow
    }
}

impl Session<'_, '_> {
    fn is_first(&self) -> bool {
        self.member.index == 0
    }

    fn depot(&mut self) -> &mut Depot {
        self.driver.job.round.depot.as_mut().expect("the job is in a cluster")
    }

    fn run(&mut self) -> Flow {
        self.begin_epoch(Purpose::Introduce)?;
        self.drain()?;
        while !self.member.agreement.has_ended() {
            if self.member.agreement.wants_checkpoint {
                self.checkpoint()?;
            } else if self.member.agreement.is_flowing() {
                self.begin_epoch(Purpose::Read)?;
                while self.member.in_flight.len() >= DEPTH {
                    self.receive()?;
                }
            } else if !self.move_on()? {
                self.wait()?;
                self.begin_epoch(Purpose::Read)?;
            }
        }
        self.drain()?;
        self.finish()
    }

    /// Takes the epochs that are under way one tick further, and says whether there were any.
    fn move_on(&mut self) -> Result<bool, Error> {
        if !self.member.onward.is_empty() {
            self.post();
        }
        if self.member.in_flight.is_empty() { Ok(false) } else { self.receive().map(|()| true) }
    }

    fn drain(&mut self) -> Flow {
        while self.move_on()? {}
        Ok(())
    }

    fn begin_epoch(&mut self, purpose: Purpose) -> Flow {
        self.tend()?;
        let start = Instant::now();
        let mut header = self.scatter(purpose)?;
        let cost = Cost { time: start.elapsed(), sizes: Vec::new() };
        header.has_work |= self.forward(Epoch { cost, ..Epoch::default() });
        let note = header.encode()?;
        self.member.mesh.outbox.iter_mut().for_each(|letter| letter.note.clone_from(&note));
        self.post();
        Ok(())
    }

    /// Puts what the last stage has sent into the next tick, and says whether that is anything.
    fn forward(&mut self, epoch: Epoch) -> bool {
        let Member { mesh, onward, .. } = &mut *self.member;
        let depot = self.driver.job.round.depot.as_mut().expect("the job is in a cluster");
        let runs =
            depot.empty(onward.len()).map(|(process, run)| mesh.outbox[process].runs.push(run)).count();
        onward.push(epoch);
        runs > 0
    }

    fn post(&mut self) {
        self.member.mesh.post();
        self.member.in_flight.push_back(std::mem::take(&mut self.member.onward));
    }

    /// Takes the oldest tick, and runs the next stage of each of its epochs.
    fn receive(&mut self) -> Flow {
        let (mut letters, stages) = (self.take_tick()?, self.driver.plan().stages.len());
        let mut epochs = self.member.in_flight.pop_front().expect("a tick has been posted");
        letters
            .iter_mut()
            .flat_map(|letter| letter.runs.drain(..))
            .for_each(|run| epochs[run.epoch].runs.push(run));
        for mut epoch in epochs {
            if epoch.stage == 0 {
                let headers = letters
                    .iter()
                    .map(|letter| Header::decode(&letter.note))
                    .collect::<Result<Vec<_>, _>>()?;
                let largest =
                    |source: usize| headers.iter().map(|it| it.sources[source].size).max().unwrap_or(0);
                epoch.cost.sizes = (0..self.member.inputs.len()).map(largest).collect();
                let Some(schedule) = self.hear(&headers)? else {
                    self.judge(&epoch.cost);
                    continue;
                };
                epoch.schedule = Arc::new(schedule);
            }
            epoch.stage += 1;
            if epoch.stage < stages {
                self.run_stage(&mut epoch)?;
            }
            if epoch.stage + 1 < stages {
                self.forward(epoch);
            } else {
                self.judge(&epoch.cost);
            }
        }
        Ok(())
    }

    /// Learns from an epoch that is over how much the next should read.
    fn judge(&mut self, cost: &Cost) {
        let Member { inputs, agreement, .. } = &mut *self.member;
        for (source, input) in inputs.iter_mut().enumerate() {
            input.stripe = cost.stripe(source, agreement.sources[source].stripe).or(input.stripe);
        }
    }

    /// Acts on the headers of an epoch, and gives its schedule unless its later stages have nothing to do.
    fn hear(&mut self, headers: &[Header]) -> Result<Option<Schedule>, Error> {
        let schedule = self.member.agreement.hear(headers);
        if let Some(first) = headers.iter().position(|header| header.has_failed) {
            return Err(self.first_failure(first, &schedule));
        }
        if let Some(wish) = self.member.agreement.wish.filter(|&wish| Some(wish) > self.driver.job.shutdown) {
            self.driver.job.control.shut_down(wish);
            self.driver.obey(Some(wish))?;
        }
        if !self.is_first() && headers[0].durable == self.member.checkpoints {
            self.commit_sources()?;
        }
        // The first tide is always a tick of the clock.
        let has_work = schedule.tides.len() > 1 || headers.iter().any(|header| header.has_work);
        if has_work || !schedule.morsels.is_empty() {
            self.driver.note_change();
        }
        Ok(has_work.then_some(schedule))
    }

    /// The failure of process `first`, which alone can put it into words.
    fn first_failure(&mut self, first: usize, schedule: &Schedule) -> Error {
        if let Some((morsel, error)) = self.member.failure.take().filter(|_| first == self.member.index) {
            let origin = schedule.origin(u64::from(morsel) << 32);
            return error
                .renumbered(origin.map_or(0, |origin| self.member.agreement.missing_numbers(origin)));
        }
        loop {
            if let Err(error) = self.member.mesh.has_mail().and_then(|_| self.await_mesh()) {
                return error;
            }
        }
    }

    fn run_stage(&mut self, epoch: &mut Epoch) -> Flow {
        let (stage, start) = (epoch.stage, Instant::now());
        if self.driver.plan().stages[stage] == StageKind::Tail && !self.is_first() {
            return Ok(());
        }
        let (runs, lanes) =
            (epoch.runs.extract_if(.., |run| run.stage == stage).collect(), self.depot().routes.lanes());
        let layers = self.driver.plan().stages[1..].iter().filter(|&&kind| kind != StageKind::Tail).count();
        let (schedule, branch_step) = (Some(Arc::clone(&epoch.schedule)), branch_step(stage, layers));
        self.depot().mail = Mail { runs, schedule, lanes: lanes as u64, branch_step };
        self.driver.read_clock();
        self.perform(Duty::Stage(stage), stage).map_err(|error| {
            error.describe_origins(|origin| {
                let (source, split) = self.member.agreement.name_of(origin);
                self.driver.describe(source, split, origin.number)
            })
        })?;
        epoch.cost.time += start.elapsed();
        self.driver.job.reporter.note_round(start.elapsed(), false);
        Ok(())
    }

    fn perform(&mut self, duty: Duty, stage: usize) -> Flow {
        let round = &mut self.driver.job.round;
        round.threads = round.partitions;
        round.enter_stage(stage);
        let flow = self.driver.perform(Task::Cluster(duty));
        self.driver.job.round.stages.leave();
        flow
    }

    /// Does what is due between two epochs.
    fn tend(&mut self) -> Flow {
        self.refuse_strays()?;
        if self.driver.job.checkpoints.as_ref().is_some_and(|checkpoints| checkpoints.is_written()) {
            self.driver.complete_checkpoint()?;
        }
        if self.driver.job.flushed_at.is_some_and(|last| last.elapsed() >= super::reading::FLUSH_INTERVAL) {
            self.driver.flush()?;
        }
        self.driver.read_clock();
        self.driver.report_if_due()
    }

    /// This process's own wish. A cancellation waits for no peer.
    fn wish(&mut self) -> Result<Option<Shutdown>, Error> {
        match self.driver.hear() {
            Some(Shutdown::Cancel) => Err(cancelled()),
            wish => Ok(wish),
        }
    }

    fn take_tick(&mut self) -> Result<Vec<Letter>, Error> {
        loop {
            match self.member.mesh.take()? {
                Some(letters) => return Ok(letters),
                None => self.await_mesh()?,
            }
        }
    }

    fn await_mesh(&mut self) -> Flow {
        self.wish()?;
        self.wake().wait();
        Ok(())
    }

    fn wake(&self) -> Wake<'_> {
        let mut wake = Wake::default();
        self.member.mesh.wake_on(&mut wake);
        self.driver.wake_on_wishes(&mut wake);
        wake
    }

    /// Sends each process the note that is made for it, if any, while no epoch is under way.
    fn confer(&mut self, mut note_for: impl FnMut(usize) -> Vec<u8>) -> Result<Vec<Letter>, Error> {
        self.member
            .mesh
            .outbox
            .iter_mut()
            .enumerate()
            .for_each(|(process, letter)| letter.note = note_for(process));
        self.member.mesh.post();
        self.take_tick()
    }

    /// Sleeps until this process has a reason to begin an epoch, or another has begun one.
    fn wait(&mut self) -> Flow {
        if self.is_first() {
            self.driver.flush()?;
        }
        self.driver.report_if_due()?;
        let has_wish =
            self.wish()? > self.member.agreement.wish || self.driver.job.control.wants_a_savepoint();
        if has_wish || self.member.mesh.has_mail()? {
            return Ok(());
        }
        let may_get_strays = self.refuse_strays()?;
        let (mut wake, job) = (self.wake(), &self.driver.job);
        let mut alarm = job.round.alarm;
        if may_get_strays {
            wake.after(strays::WATCH_INTERVAL);
        }
        for (source, standing) in
            job.standings.iter().enumerate().filter(|(_, own)| own.status != Status::End)
        {
            if !self.member.agreement.may_read(source) {
                alarm = alarm.min(job.round.now + turns::PATIENCE_MILLIS);
            } else if standing.status == Status::More {
                return Ok(());
            } else {
                self.driver.program.inlets().get(source).wake_on(&mut wake);
                alarm = job.round.clocks.iter().fold(alarm, |alarm, clock| alarm.min(clock.alarm_of(source)));
            }
        }
        if alarm < END {
            wake.after(Duration::from_millis(alarm.saturating_sub(job.round.now).max(1).unsigned_abs()));
        }
        job.reporter.wake_on(&mut wake);
        job.checkpoints
            .iter()
            .filter(|_| self.is_first())
            .for_each(|checkpoints| checkpoints.wake_on(&mut wake));
        wake.wait();
        Ok(())
    }
}
