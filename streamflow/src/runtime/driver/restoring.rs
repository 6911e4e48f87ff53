//! Gives each source, step and sink what the last checkpoint held for it, before any is opened.
//!
//! Whatever does not fit is refused, unless the user has said that it may be dropped.

use super::saving::{Checkpoints, Slot};
use super::{Driver, Program, State};
use crate::checkpoint::codec::Decoder;
use crate::checkpoint::durable::{Migration, Policy};
use crate::checkpoint::manifest::{Identity, Kept, Manifest, Part, StateMemo, match_up};
use crate::checkpoint::store::{self, Loaded, Store};
use crate::checkpoint::{Saved, misfit};
use crate::error::{Error, Flow};
use crate::operator::keeping::{Keep, Upgrade};
use crate::runtime::blame;
use crate::runtime::round::Task;
use std::time::Duration;

impl Driver<dyn Program + '_> {
    /// Takes the job's checkpoint folder, if it has one, and resumes from that.
    pub(super) fn resume_from_checkpoint(&mut self) -> Flow {
        let policy = std::mem::take(&mut self.job.policy);
        let Some((folder, every)) = &policy.schedule else {
            let problem = "the job has settings for checkpoints, but no `.checkpoint(folder, every)`";
            return if policy.has_options() { Err(Error::setup(problem)) } else { Ok(()) };
        };
        let every = u64::try_from(every.as_millis()).map_err(|_| {
            Error::setup(format!("the time between checkpoints cannot be negative, but is {every}"))
        })?;
        self.require_replay(&policy)?;
        let mut slots = Slot::all(self.plan());
        for Migration { step, version, .. } in &policy.migrations {
            let slot = slots.iter_mut().find(|slot| slot.identity.key() == *step);
            let slot = slot.ok_or_else(|| {
                Error::setup(format!("`migrate` names {step:?}, but no step with state is called that"))
            })?;
            slot.version = slot.version.max(*version);
        }
        let (store, loaded) = Store::open(folder)?;
        self.job.round.checkpoint_folder = Some(std::path::absolute(folder)?);
        let is_own = loaded.is_some();
        let loaded = loaded.map(Ok).or_else(|| policy.savepoint.as_deref().map(store::load)).transpose()?;
        if let Some(loaded) = loaded {
            self.restore(&loaded, is_own, &mut slots, &policy)?;
            tracing::info!(checkpoint = loaded.number, "the job has resumed");
        }
        self.job.checkpoints =
            Some(Checkpoints::new(store, Duration::from_millis(every), slots, policy.droppable));
        Ok(())
    }

    fn require_replay(&self, policy: &Policy) -> Flow {
        let mut sources = self.plan().sources.iter().enumerate();
        let lossy = sources.find(|(index, source)| {
            source.relay.is_none() && !self.program.inlets().get(*index).can_replay()
        });
        let Some((_, source)) = lossy.filter(|_| !policy.accepts_lost_input) else { return Ok(()) };
        let problem = "it cannot replay, so what it gives after a checkpoint would be lost in a crash. Read something \
                       that can, such as a file; add `.replayable()` to an `iter(..)`, `input()` or query that will \
                       give the same records again; or allow the loss with `.accept_lost_input()` on the job";
        Err(Error::setup(problem).in_step(source.step))
    }

    fn restore(&mut self, loaded: &Loaded, is_own: bool, slots: &mut [Slot], policy: &Policy) -> Flow {
        let manifest: Manifest = Decoder::new(&loaded.manifest).take()?;
        let stored: Vec<_> = manifest.parts.iter().map(|part| part.identity.clone()).collect();
        let matches = match_up(&slots.iter().map(|slot| slot.identity.clone()).collect::<Vec<_>>(), &stored);
        let may_drop = |identity: &Identity| policy.droppable.contains(&identity.key());
        for (index, Part { identity, label, kept }) in manifest.parts.iter().enumerate() {
            if !matches.contains(&Some(index)) && !may_drop(identity) && !matches!(kept, Kept::Sink(None)) {
                return Err(misfit(format!(
                    "the checkpoint holds {0:?}, from {label}, and no step of this job claims it. If that step is \
                     still here, give it the name or the place that it had; if not, let its state go with \
                     `.drop_state({0:?})`",
                    identity.key()
                )));
            }
        }
        self.job.round.now = self.job.round.now.max(manifest.taken_at);
        for (slot, part) in
            slots.iter_mut().zip(matches).filter_map(|(slot, index)| Some((slot, &manifest.parts[index?])))
        {
            let step = self.plan().steps[slot.node].label;
            let request = [&slot.identity, &part.identity]
                .into_iter()
                .find(|identity| may_drop(identity))
                .map(Identity::key);
            // Sources and sinks learn whether their part fits only as they open, so theirs goes once, untried.
            let is_new = request.as_ref().is_some_and(|name| !is_own || !manifest.dropped.contains(name));
            if !matches!(part.kept, Kept::State(_)) && is_new {
                tracing::warn!(step, "the step starts without its state");
                continue;
            }
            match blame::attempt(step, || self.restore_part(slot, &part.kept, loaded, policy)) {
                Err(cause) if request.is_some() => {
                    tracing::warn!(%cause, "the step starts without its state");
                }
                flow => flow?,
            }
        }
        self.perform(Task::Restore)
    }

    fn restore_part(&mut self, slot: &mut Slot, kept: &Kept, loaded: &Loaded, policy: &Policy) -> Flow {
        match kept {
            Kept::Sink(saved) => {
                self.job.round.sink_states.extend(saved.clone().map(|saved| (slot.node, saved)))
            }
            Kept::Source { position, has_ended, splits } => {
                let inlet = self.program.inlets_mut().get_mut(slot.index);
                position.clone().map_or(Ok(()), |position| inlet.restore(position))?;
                self.job.splits[slot.index].restored.clone_from(splits);
                self.job.standings[slot.index].quota = (*has_ended).then_some(0);
            }
            Kept::State(memo) => {
                let (key, shape) = (slot.identity.key(), slot.shape(&self.job.round));
                if memo.shape != shape {
                    return Err(misfit(format!(
                        "its state in the checkpoint is for `{}`, and does not fit `{shape}`. Change the step back, \
                         or let that state go with `.drop_state({key:?})`",
                        memo.shape
                    )));
                }
                let mut index = 0..;
                let mut visit = |state: &mut dyn Keep| match index.next() == Some(slot.index) {
                    true => load(state, memo, loaded, (&key, policy)),
                    false => Ok(()),
                };
                self.program.each_state(&mut visit).map_err(|cause| {
                    misfit(format!(
                        "its state in the checkpoint does not fit its types: {cause}. Convert that state with \
                         `.migrate({key:?}, {}, |old: Old| new)`, or let it go with `.drop_state({key:?})`",
                        memo.version.max(slot.version) + 1
                    ))
                })?;
                slot.version = slot.version.max(memo.version);
            }
        }
        Ok(())
    }

    /// Gives the splits that a source has declared so far their counts and watermarks back.
    pub(super) fn restore_splits(&mut self, source: usize) {
        let State { round, splits, .. } = &mut self.job;
        for (split, memo) in splits[source].take_restored() {
            let clocks = round.clocks.iter_mut().filter(|clock| clock.level_of(source).is_some());
            clocks.zip(memo.highest).for_each(|(clock, highest)| clock.resume(source, split, highest));
        }
    }
}

fn load(state: &mut dyn Keep, memo: &StateMemo, loaded: &Loaded, (key, policy): (&str, &Policy)) -> Flow {
    let segments = memo.segments.iter().map(|segment| loaded.segments.get(&segment.id).map(Vec::as_slice));
    let segments: Vec<_> = segments.collect::<Option<_>>().ok_or_else(|| misfit("a segment is missing"))?;
    let mut due: Vec<_> =
        policy.migrations.iter().filter(|next| next.step == key && next.version > memo.version).collect();
    due.sort_by_key(|migration| migration.version);
    let upgrade = |decoder: &mut Decoder<'_>| {
        let next = |value: Saved, migration: &&Migration| (migration.convert)(&mut Decoder::new(&value.0));
        due[1..].iter().try_fold((due[0].convert)(decoder)?, next)
    };
    state.load(memo.standing, &segments, (!due.is_empty()).then_some(&upgrade as Upgrade<'_>))
}
