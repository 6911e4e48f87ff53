//! Takes checkpoints.
//!
//! The job pauses only to encode what has changed. Another thread writes that, and the sinks publish once it is
//! durable. The next checkpoint is not begun before then.

#[cfg(feature = "cluster")]
pub(super) mod remote;

use super::{Driver, Program, State};
use crate::blame;
use crate::checkpoint::Saved;
use crate::checkpoint::manifest::{Identity, Kept, Manifest, Part, Role, SegmentMemo, SplitMemo, StateMemo};
use crate::checkpoint::store::{Draft, SegmentId, Store};
use crate::error::{Error, Flow};
use crate::runtime::plan::{Plan, StepPlan};
use crate::runtime::round::{Round, SinkTask, Task};
use crate::source::Wake;
use crossbeam::channel::{Receiver, bounded};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Smaller state is written whole each time, which spares its records the marking of changes.
const MIN_TRACKED_BYTES: u64 = 256 << 10;
const MAX_SEGMENTS: usize = 256;

/// A step that has a part in each checkpoint.
pub(super) struct Slot {
    pub(super) identity: Identity,
    pub(super) node: usize,
    /// Among the plan's sources, or in the job's list of state.
    pub(super) index: usize,
    pub(super) version: u32,
    segments: Vec<SegmentMemo>,
}

impl Slot {
    pub(super) fn all(plan: &Plan) -> Vec<Self> {
        let sources = plan.sources.iter().enumerate().filter(|(_, source)| source.relay.is_none());
        let role =
            |node: usize| if plan.steps[node].operation == "collect" { Role::Collect } else { Role::State };
        let all = (sources.map(|(index, source)| (Role::Source, index, source.node)))
            .chain(plan.kept.iter().enumerate().map(|(index, &node)| (role(node), index, node)))
            .chain(plan.sinks.iter().map(|&node| (Role::Sink, 0, node)));
        all.fold(Vec::new(), |mut slots: Vec<Self>, (role, index, node)| {
            let place = slots.iter().filter(|slot| slot.identity.role == role).count() + 1;
            let StepPlan { name, prints, .. } = plan.steps[node];
            let identity = Identity { role, name: name.map(str::to_owned), place, prints: Some(prints) };
            slots.push(Self { identity, node, index, version: 0, segments: Vec::new() });
            slots
        })
    }

    pub(super) fn shape(&self, round: &Round) -> String {
        let noted = round.shapes.as_ref().and_then(|shapes| shapes.get(&self.node));
        noted.map_or(round.plan.steps[self.node].operation, String::as_str).to_owned()
    }

    /// Restoring should never read more than twice the state.
    fn needs_a_whole_segment(&self) -> bool {
        let Some((whole, changes)) = self.segments.split_first() else { return true };
        // What `collect` adds outdates nothing.
        let is_bloated = self.identity.role == Role::State
            && changes.iter().map(|change| change.bytes).sum::<u64>() > whole.bytes;
        is_bloated || self.segments.len() >= MAX_SEGMENTS
    }
}

/// A checkpoint that is being written. The channel disconnects when that is over.
struct Writing(JoinHandle<Result<Store, Error>>, Receiver<()>);

pub(super) struct Checkpoints {
    every: Duration,
    slots: Vec<Slot>,
    dropped: Vec<String>,
    /// One of the two, unless writing has failed or is another process's work.
    store: Option<Store>,
    writing: Option<Writing>,
    /// When the last was begun, unless the next is due at once.
    last: Option<Instant>,
    /// Whether the job has done anything since then.
    is_outdated: bool,
    /// Whether one is due, and waits for async calls to finish.
    is_awaited: bool,
    #[cfg(feature = "cluster")]
    contributions: Vec<remote::Contribution>,
}

impl Checkpoints {
    pub(super) fn new(store: Option<Store>, every: Duration, slots: Vec<Slot>, dropped: Vec<String>) -> Self {
        Self {
            every,
            slots,
            dropped,
            store,
            writing: None,
            last: Some(Instant::now()),
            is_outdated: false,
            is_awaited: false,
            #[cfg(feature = "cluster")]
            contributions: Vec::new(),
        }
    }

    pub(super) fn hasten(&mut self) {
        (self.last, self.is_outdated) = (None, true);
    }

    fn time_left(&self) -> Duration {
        self.last.map_or(Duration::ZERO, |last| self.every.saturating_sub(last.elapsed()))
    }

    pub(super) fn note_change(&mut self) {
        self.is_outdated = true;
    }

    pub(super) fn is_written(&self) -> bool {
        let is_over =
            |Writing(_, done): &Writing| done.try_recv().is_err_and(|silence| silence.is_disconnected());
        self.writing.as_ref().is_some_and(is_over)
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    pub(super) fn follows_every_round(&self) -> bool {
        self.every.is_zero()
    }

    pub(super) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        match &self.writing {
            Some(Writing(_, done)) => wake.on(done),
            None if self.is_outdated && !self.is_awaited => wake.after(self.time_left()),
            None => {}
        }
    }
}

impl Drop for Checkpoints {
    /// No thread outlives the job, and the folder is free for the next.
    fn drop(&mut self) {
        self.writing.take().into_iter().for_each(|Writing(thread, _)| drop(thread.join()));
    }
}

impl Driver<dyn Program + '_> {
    /// Completes the checkpoint that has been written, and begins one that is due.
    pub(super) fn tend_checkpoints(&mut self) -> Flow {
        if self.job.checkpoints.as_ref().is_some_and(Checkpoints::is_written) {
            self.complete_checkpoint()?;
        }
        // Nothing wakes the job again for a savepoint that was asked for during the writing, so this goes on at once.
        let Some(checkpoints) = self.job.checkpoints.as_ref().filter(|all| all.writing.is_none()) else {
            return Ok(());
        };
        let is_wanted = self.job.control.wants_a_savepoint();
        let is_due = is_wanted || checkpoints.is_outdated && checkpoints.time_left().is_zero();
        let (is_blocked, is_immediate) = (is_due && self.has_open_calls(), checkpoints.follows_every_round());
        self.checkpoints().is_awaited = is_blocked;
        match is_due && !is_blocked {
            true if is_wanted => self.save().map(drop),
            true if is_immediate => self.checkpoint_now(),
            true => self.begin_checkpoint(),
            false => Ok(()),
        }
    }

    fn checkpoints(&mut self) -> &mut Checkpoints {
        self.job.checkpoints.as_mut().expect("the job has checkpoints")
    }

    /// Takes a checkpoint, and waits until the sinks have published what it covers.
    pub(super) fn checkpoint_now(&mut self) -> Flow {
        self.complete_checkpoint()?;
        self.begin_checkpoint()?;
        self.complete_checkpoint()
    }

    /// Takes a savepoint, and tells whoever has asked for one.
    pub(super) fn save(&mut self) -> Result<PathBuf, Error> {
        let askers = self.job.control.take_savepoint_requests();
        self.checkpoint_now()?;
        let path = self.checkpoints().store.as_mut().expect("it was just written to").save()?;
        tracing::info!(path = %path.display(), "a savepoint has been written");
        askers.into_iter().for_each(|asker| drop(asker.send(path.clone())));
        Ok(path)
    }

    pub(super) fn complete_checkpoint(&mut self) -> Flow {
        let Some(Writing(thread, _)) = self.job.checkpoints.as_mut().and_then(|all| all.writing.take())
        else {
            return Ok(());
        };
        self.checkpoints().store =
            Some(thread.join().unwrap_or_else(|_| Err(Error::new("writing a checkpoint panicked")))?);
        self.perform(Task::Sinks(SinkTask::Commit))?;
        self.commit_sources()
    }

    pub(crate) fn commit_sources(&mut self) -> Flow {
        for (index, source) in self.plan().sources.iter().enumerate() {
            blame::attempt(source.step, || self.program.inlets_mut().get_mut(index).commit())?;
        }
        Ok(())
    }

    pub(super) fn begin_checkpoint(&mut self) -> Flow {
        let start = Instant::now();
        self.perform(Task::Settle)?;
        self.perform(Task::Sinks(SinkTask::Prepare))?;
        let mut store = self.checkpoints().store.take().expect("the last checkpoint is complete");
        let (number, publishes) = (store.next_number(), self.plan().has_effects);
        let mut draft =
            Draft { number, manifest: Vec::new(), fresh: Vec::new(), inherited: Vec::new(), publishes };
        let (mut kept, mut syncs) = (self.source_memos()?, Vec::new());
        kept.extend(self.save_state(&mut draft)?.into_iter().map(Kept::State));
        #[cfg(feature = "cluster")]
        self.add_contributions(&mut kept, &mut draft)?;
        let plan = self.plan();
        for (node, prepared) in std::mem::take(&mut self.job.round.prepared)
            .into_iter()
            .filter(|(node, _)| plan.sinks.contains(node))
        {
            draft.publishes |= !prepared.is_withheld;
            syncs.extend(prepared.sync.map(|sync| (plan.steps[node].label, sync)));
            kept.push(Kept::Sink(prepared.saved));
        }
        let part = |(slot, kept): (&Slot, _)| Part {
            identity: slot.identity.clone(),
            label: plan.steps[slot.node].label.to_owned(),
            kept,
        };
        let parts = self.checkpoints().slots.iter().zip(kept).map(part).collect();
        let dropped = self.checkpoints().dropped.clone();
        draft.manifest = Saved::of(&Manifest { taken_at: self.job.round.now, parts, dropped })?.0;

        let (bytes, pause) = (draft.fresh.iter().map(Vec::len).sum::<usize>(), start.elapsed());
        self.job.reporter.note_checkpoint(bytes as u64, pause);
        let (running, done) = bounded::<()>(0);
        let write = move || {
            let _running = running;
            blame::catch(|| syncs.into_iter().try_for_each(|(step, sync)| blame::attempt(step, sync)))?;
            store.write(draft)?;
            tracing::debug!(number, bytes, ?pause, "a checkpoint has been written");
            Ok(store)
        };
        let thread = thread::Builder::new().name("streamflow-save".to_owned()).spawn(write)?;
        let checkpoints = self.checkpoints();
        (checkpoints.writing, checkpoints.last, checkpoints.is_outdated) =
            (Some(Writing(thread, done)), Some(Instant::now()), false);
        Ok(())
    }

    /// Where the sources stand, for the checkpoint of the job that this one is a source of.
    pub(crate) fn position(&mut self) -> Result<Saved, Error> {
        Saved::of(&self.source_memos()?)
    }

    fn source_memos(&mut self) -> Result<Vec<Kept>, Error> {
        let sources = self.plan().sources.iter().enumerate().filter(|(_, source)| source.relay.is_none());
        sources.map(|(source, _)| self.source_memo(source)).collect()
    }

    pub(super) fn source_memo(&mut self, source: usize) -> Result<Kept, Error> {
        let (State { round, splits, .. }, inlet) = (&self.job, self.program.inlets_mut().get_mut(source));
        let step = round.plan.sources[source].step;
        let position = inlet.can_replay().then(|| blame::attempt(step, || inlet.position())).transpose()?;
        let declared = splits[source].all.iter().enumerate().map(|(index, split)| SplitMemo {
            name: split.name.clone(),
            records: split.records_read,
            highest: round.clocks.iter().filter_map(|clock| clock.highest_of(source, index)).collect(),
        });
        let all = declared.chain(splits[source].restored.iter().cloned()).collect();
        Ok(Kept::Source { position, has_ended: splits[source].has_ended, splits: all })
    }

    fn save_state(&mut self, draft: &mut Draft) -> Result<Vec<StateMemo>, Error> {
        let State { round, checkpoints, .. } = &mut self.job;
        let Some(Checkpoints { slots, every, .. }) = checkpoints else { return Ok(Vec::new()) };
        let mut slots =
            slots.iter_mut().filter(|slot| matches!(slot.identity.role, Role::State | Role::Collect));
        let mut memos = Vec::new();
        self.program.each_state(&mut |state| {
            let slot = slots.next().expect("the plan lists each step with state");
            let segment = blame::attempt(round.plan.steps[slot.node].label, || {
                state.save(slot.needs_a_whole_segment())
            })?;
            if segment.is_whole {
                slot.segments.clear();
            }
            draft.inherited.extend(slot.segments.iter().map(|earlier| earlier.id));
            let id = SegmentId { checkpoint: draft.number, index: draft.fresh.len() as u32 };
            slot.segments.push(SegmentMemo { id, rows: segment.rows, bytes: segment.bytes.len() as u64 });
            draft.fresh.push(segment.bytes);
            if slot.segments[0].bytes >= MIN_TRACKED_BYTES || every.is_zero() {
                state.track();
            }
            let (shape, segments) = (slot.shape(round), slot.segments.clone());
            memos.push(StateMemo { shape, version: slot.version, standing: segment.standing, segments });
            Ok(())
        })?;
        Ok(memos)
    }
}
