//! A checkpoint of a cluster. Each process encodes its own part, and process 0 writes them all as one checkpoint.

use super::Checkpoints;
use crate::checkpoint::manifest::{Kept, StateMemo};
use crate::checkpoint::store::{Draft, SegmentId};
use crate::error::{Error, Flow};
use crate::runtime::driver::{Driver, Program};
use crate::runtime::round::Task;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// What a process other than 0 adds to a checkpoint.
#[derive(Serialize, Deserialize)]
pub(in crate::runtime::driver) struct Contribution {
    /// It numbers its checkpoints by itself, one after another as the store does.
    number: u64,
    sources: Vec<Portion>,
    /// For each step with state, with one fresh segment each.
    states: Vec<StateMemo>,
    fresh: Vec<ByteBuf>,
}

/// What a process has read of a source.
#[derive(Serialize, Deserialize)]
pub(in crate::runtime::driver) enum Portion {
    /// So many records of what process 0 has the position of.
    Records(u64),
    Splits(Kept),
}

impl Checkpoints {
    pub(in crate::runtime::driver) fn is_writing(&self) -> bool {
        self.writing.is_some()
    }

    pub(in crate::runtime::driver) fn is_due(&self) -> bool {
        !self.is_writing() && self.is_outdated && self.time_left().is_zero()
    }

    /// Leaves them for the next checkpoint that is begun, in the order of their processes.
    pub(in crate::runtime::driver) fn accept(&mut self, contributions: Vec<Contribution>) {
        self.contributions = contributions;
    }
}

impl Driver<dyn Program + '_> {
    pub(in crate::runtime::driver) fn contribute(
        &mut self,
        number: u64,
        sources: Vec<Portion>,
    ) -> Result<Contribution, Error> {
        self.perform(Task::Settle)?;
        let mut draft = Draft {
            number,
            manifest: Vec::new(),
            fresh: Vec::new(),
            inherited: Vec::new(),
            publishes: false,
        };
        let states = self.save_state(&mut draft)?;
        Ok(Contribution {
            number,
            sources,
            states,
            fresh: draft.fresh.into_iter().map(ByteBuf::from).collect(),
        })
    }

    /// Adds the other processes' parts to `kept`, which has the sources and then the steps with state.
    ///
    /// No two processes have the same key, so a step's segments need to be in order only within each process.
    pub(super) fn add_contributions(&mut self, kept: &mut [Kept], draft: &mut Draft) -> Flow {
        let plan = self.plan();
        for Contribution { number, sources, states, fresh } in
            std::mem::take(&mut self.checkpoints().contributions)
        {
            let (own_sources, own_states) = kept.split_at_mut(sources.len());
            for (source, (own, other)) in own_sources.iter_mut().zip(sources).enumerate() {
                self.add_portion(source, own, other)
                    .map_err(|error| error.in_step(plan.sources[source].step))?;
            }
            let first_index = draft.fresh.len() as u32;
            draft.fresh.extend(fresh.into_iter().map(ByteBuf::into_vec));
            for ((own, other), &node) in own_states.iter_mut().zip(states).zip(plan.kept) {
                let (Kept::State(own), false) = (own, plan.is_in_the_tail(node)) else { continue };
                own.standing.next_stamp = own.standing.next_stamp.max(other.standing.next_stamp);
                own.standing.now = own.standing.now.max(other.standing.now);
                for mut segment in other.segments {
                    let SegmentId { checkpoint, index } = segment.id;
                    segment.id = SegmentId {
                        checkpoint: draft.number - (number - checkpoint),
                        index: first_index + index,
                    };
                    draft.inherited.extend((checkpoint != number).then_some(segment.id));
                    own.segments.push(segment);
                }
            }
        }
        Ok(())
    }

    fn add_portion(&mut self, source: usize, own: &mut Kept, other: Portion) -> Flow {
        let Kept::Source { position, has_ended, splits } = own else { return Ok(()) };
        match (other, self.program.inlets_mut().get_mut(source).divisible()) {
            (Portion::Records(records), _) => {
                splits.iter_mut().take(1).for_each(|split| split.records += records)
            }
            (
                Portion::Splits(Kept::Source { position: Some(theirs), has_ended: have_ended, splits: more }),
                Some(input),
            ) => {
                *position = position
                    .as_ref()
                    .map(|own| input.merge(own, &theirs, splits.len() as u32))
                    .transpose()?;
                *has_ended &= have_ended;
                splits.extend(more);
            }
            _ => unreachable!("a source that is divided by its splits can replay"),
        }
        Ok(())
    }
}
