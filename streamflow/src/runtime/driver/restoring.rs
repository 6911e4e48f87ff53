//! Gives each source, step and sink what the last checkpoint held for it, before any is opened.
//!
//! Whatever does not fit is refused, unless the user has said that it may be dropped.

use super::saving::{Checkpoints, Slot};
use super::{Driver, Program, State};
use crate::blame;
use crate::checkpoint::codec::Decoder;
use crate::checkpoint::manifest::{Identity, Kept, Manifest, Part, Role, StateMemo, match_up, moved_from};
use crate::checkpoint::store::{self, Loaded, Store};
use crate::checkpoint::{Saved, misfit};
use crate::error::{Error, Flow};
use crate::job::durable::{Migration, Policy};
use crate::operator::keeping::{Keep, Misfit, Upgrade};
use crate::operator::ledger::Standing;
use crate::operator::{END, NO_TIME};
use crate::runtime::round::Task;
use std::time::Duration;

/// The store, which in a cluster only process 0 has, and the checkpoint to resume from.
type Found = (Option<Store>, Option<Loaded>);

impl Driver<dyn Program + '_> {
    /// Takes the job's checkpoint folder, if it has one, and resumes from that.
    pub(super) fn resume_from_checkpoint(&mut self) -> Flow {
        self.resume_with(&mut |driver, policy| driver.load(policy))
    }

    /// Takes the folder, and loads what there is to resume from.
    pub(super) fn load(&self, policy: &Policy) -> Result<Found, Error> {
        let ((folder, _), watch) =
            (policy.schedule.as_ref().expect("the job has checkpoints"), &self.job.round.watch);
        let (store, loaded) = Store::open(folder, watch)?;
        let savepoint = policy.savepoint.as_ref().map(|savepoint| savepoint.seen_from(folder));
        Ok((Some(store), loaded.map(Ok).or_else(|| Some(store::load(&savepoint?, watch))).transpose()?))
    }

    pub(super) fn resume_with(
        &mut self,
        load: &mut dyn FnMut(&mut Self, &Policy) -> Result<Found, Error>,
    ) -> Flow {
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
            if *version == 0 {
                return Err(Error::setup(format!(
                    "`migrate` of {step:?} would never run: versions start at 1"
                )));
            }
            let has_state = |slot: &Slot| matches!(slot.identity.role, Role::State | Role::Collect);
            let slot = slots.iter_mut().find(|slot| has_state(slot) && slot.identity.key() == *step);
            let slot = slot.ok_or_else(|| {
                Error::setup(format!("`migrate` names {step:?}, but no step with state is called that"))
            })?;
            slot.version = slot.version.max(*version);
        }
        let (store, loaded) = load(self, &policy)?;
        self.job.round.checkpoint_folder = folder.local().map(std::path::absolute).transpose()?;
        if let Some(loaded) = &loaded {
            self.restore(loaded, &mut slots, &policy)?;
            tracing::info!(checkpoint = loaded.number, "the job has resumed");
        }
        let mut checkpoints = Checkpoints::new(store, Duration::from_millis(every), slots, policy.droppable);
        // Where an endless source starts depends on when it does, so a second start could skip records.
        let may_move = |source: usize| {
            let inlet = self.program.inlets().get(source);
            !self.job.standings[source].is_bounded && inlet.can_replay() && inlet.input_id().is_none()
        };
        if loaded.is_none() && (0..self.plan().sources.len()).any(may_move) {
            checkpoints.hasten();
        }
        self.job.checkpoints = Some(checkpoints);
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
                       give the same records again; move state and async calls out of an `into_source()` chain; or \
                       allow the loss with `.accept_lost_input()` on the job";
        Err(Error::setup(problem).in_step(source.step))
    }

    fn restore(&mut self, loaded: &Loaded, slots: &mut [Slot], policy: &Policy) -> Flow {
        let manifest: Manifest = Decoder::new(&loaded.manifest).take()?;
        let stored: Vec<_> = manifest.parts.iter().map(|part| part.identity.clone()).collect();
        let steps: Vec<_> = slots.iter().map(|slot| slot.identity.clone()).collect();
        let matches = match_up(&steps, &stored);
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
        // The sources that start anew. They come before the steps that ask.
        let mut new_sources = Vec::new();
        for (index, part) in matches.iter().map(|found| found.map(|part| &manifest.parts[part])).enumerate() {
            let (slot, step) = (&slots[index], self.plan().steps[slots[index].node].label);
            let source = (slot.identity.role == Role::Source).then_some(slot.node);
            let Some(part) = part else {
                new_sources.extend(source);
                continue;
            };
            let names = [&slot.identity, &part.identity].map(Identity::key);
            let mut requests = names.iter().filter(|name| policy.droppable.contains(name));
            let require_own = || match moved_from(index, &steps, &stored, &matches) {
                Some(origin) => Err(has_moved(&stored[origin], &part.identity).in_step(step)),
                None => Ok(()),
            };
            match &part.kept {
                Kept::State(_) if self.is_elsewhere(slot.node) => {}
                Kept::State(memo) => {
                    let flow = blame::attempt(step, || {
                        self.require_one_heir(index, &part.identity, (slots, &matches))?;
                        require_own()?;
                        let has_new_input =
                            self.plan().downstream(new_sources.iter().copied())[slots[index].node];
                        self.restore_state(&mut slots[index], (memo, loaded), has_new_input, policy)
                    });
                    match flow {
                        Err(cause) if requests.next().is_some() => {
                            tracing::warn!(%cause, "the step starts without its state");
                        }
                        flow => flow?,
                    }
                }
                // Sources and sinks learn whether their part fits only as they open, so theirs goes once, untried.
                _ if requests.any(|name| !manifest.dropped.contains(name)) => {
                    tracing::warn!(step, "the step starts without its state");
                    new_sources.extend(source);
                }
                _ if self.is_elsewhere(slot.node) => {}
                Kept::Sink(None) => {}
                Kept::Sink(Some(saved)) => {
                    require_own()?;
                    self.job.round.sink_states.insert(slot.node, saved.clone());
                }
                kept => require_own().and_then(|()| self.restore_source(slot.index, kept))?,
            }
        }
        self.perform(Task::Restore)
    }

    /// A place does not tell whose state is whose once a step of the same shape has been added.
    fn require_one_heir(
        &self,
        heir: usize,
        part: &Identity,
        (slots, matches): (&[Slot], &[Option<usize>]),
    ) -> Flow {
        let (heir, round) = (&slots[heir], &self.job.round);
        if part.name.is_some() || part.role != Role::State {
            return Ok(());
        }
        let is_marked_as_new = |other: &Slot| other.identity.name.is_some() && heir.identity.name.is_none();
        let mut added = slots.iter().zip(matches).filter(|(_, found)| found.is_none()).map(|(slot, _)| slot);
        let Some(rival) =
            added.find(|other| other.shape(round) == heir.shape(round) && !is_marked_as_new(other))
        else {
            return Ok(());
        };
        Err(misfit(format!(
            "{0:?} in the checkpoint has no name, and could as well be the state of {1}. Name the old steps and run \
             the job once before adding the new one, or let that state go with `.drop_state({0:?})`. If the later \
             step is the new one, it is enough to name only that",
            part.key(),
            self.plan().steps[rival.node].label
        )))
    }

    fn restore_source(&mut self, source: usize, kept: &Kept) -> Flow {
        let Kept::Source { position, has_ended, splits } = kept else { return Ok(()) };
        blame::attempt(self.plan().sources[source].step, || {
            let inlet = self.program.inlets_mut().get_mut(source);
            match position {
                Some(position) if inlet.can_replay() => inlet.restore(position.clone()),
                Some(_) => Err(misfit(
                    "the checkpoint holds the position of a source here, and this one cannot replay. Put that \
                     source back, or let its position go with `.drop_state(..)`",
                )),
                None => Ok(()),
            }
        })?;
        (self.job.splits[source].restored, self.job.splits[source].has_ended) = (splits.clone(), *has_ended);
        self.job.standings[source].quota = has_ended.then_some(0);
        Ok(())
    }

    fn restore_state(
        &mut self,
        slot: &mut Slot,
        (memo, loaded): (&StateMemo, &Loaded),
        has_new_input: bool,
        policy: &Policy,
    ) -> Flow {
        let (key, shape) = (slot.identity.key(), slot.shape(&self.job.round));
        let refusal = |problem: String| {
            misfit(format!(
                "its state in the checkpoint {problem}, or let that state go with `.drop_state({key:?})`"
            ))
        };
        if memo.shape != shape {
            return Err(refusal(format!(
                "is for `{}`, and does not fit `{shape}`. Change the step back",
                memo.shape
            )));
        }
        // A program with no migration at all may have shed those that have done their work.
        if (1..memo.version).contains(&slot.version) {
            return Err(refusal(format!(
                "has been migrated to version {}, and this program knows only version {}. Run the newer program",
                memo.version, slot.version
            )));
        }
        let (mut index, version) = (0.., slot.version.max(memo.version));
        self.program.each_state(&mut |state| {
            if index.next() != Some(slot.index) {
                return Ok(());
            }
            let mut standing = memo.standing;
            if has_new_input && standing.watermark == END {
                if state.acts_on_time() {
                    let problem = "is that of a step whose input has ended, and which has given its last results. \
                                   Put its sources back as they were";
                    return Err(refusal(problem.to_owned()));
                }
                standing.watermark = NO_TIME;
            }
            let segments = memo.segments.iter().map(|segment| loaded.segments.get(&segment.id).map(Vec::as_slice));
            let segments: Vec<_> = segments.collect::<Option<_>>().ok_or_else(|| misfit("a segment is missing"))?;
            let is_due = |next: &&Migration| next.step == key && next.version > memo.version;
            let due = policy.migrations.iter().filter(is_due).collect();
            load(state, standing, &segments, due).map_err(|cause| {
                refusal(match cause {
                    Misfit::Value(cause) => format!(
                        "does not fit its types: {cause}. Convert it with `.migrate({key:?}, {}, |old: Old| new)`",
                        version.saturating_add(1)
                    ),
                    Misfit::Other(part, cause) => {
                        format!("does not fit the type of {part}: {cause}. Change that type back")
                    }
                })
            })
        })?;
        slot.version = version;
        Ok(())
    }

    /// Makes a job that is the source of another part of that one's checkpoints, from its `position` in the last.
    pub(crate) fn join_checkpoints(&mut self, position: Option<Saved>) -> Flow {
        self.job.round.shapes = Some(Default::default());
        let Some(position) = position else { return Ok(()) };
        let memos = position.get::<Vec<Kept>>().ok().filter(|memos| memos.len() == self.plan().sources.len());
        let memos = memos.ok_or_else(|| {
            misfit(
                "the checkpoint holds the position of other sources here. Put those back, or let their position go \
                 with `.drop_state(..)`",
            )
        })?;
        memos.iter().enumerate().try_for_each(|(source, kept)| self.restore_source(source, kept))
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

fn has_moved(from: &Identity, to: &Identity) -> Error {
    misfit(format!(
        "it is written like the step that had {:?} in the checkpoint, and is now in the place of {1:?}. Put the steps \
         back, name them and run the job once before moving them, or let that state go with `.drop_state({1:?})`",
        from.key(),
        to.key()
    ))
}

fn load(
    state: &mut dyn Keep,
    standing: Standing,
    segments: &[&[u8]],
    mut due: Vec<&Migration>,
) -> Result<(), Misfit> {
    due.sort_by_key(|migration| migration.version);
    let upgrade = |decoder: &mut Decoder<'_>| {
        let next = |value: Saved, migration: &&Migration| (migration.convert)(&mut Decoder::new(&value.0));
        due[1..].iter().try_fold((due[0].convert)(decoder)?, next)
    };
    state.load(standing, segments, (!due.is_empty()).then_some(&upgrade as Upgrade<'_>))
}
