//! Checkpoints, and the end of the job. For both, the epochs under way are first run to their ends.
//!
//! Only process 0 touches the folder, so a checkpoint is there for all processes or for none.

use super::Session;
use super::reading::Purpose;
use crate::checkpoint::Saved;
use crate::checkpoint::codec::Decoder;
use crate::checkpoint::manifest::{Kept, Manifest, Role};
use crate::checkpoint::store::{Loaded, SegmentId};
use crate::cluster::division::Division;
use crate::error::{Error, Flow};
use crate::job::Shutdown;
use crate::metrics::Phase;
use crate::operator::END;
use crate::runtime::driver::saving::remote::Portion;
use serde_bytes::{ByteBuf, Bytes};
use std::path::PathBuf;

impl Session<'_, '_> {
    /// Process 0 loads the checkpoint, and sends it to one process at a time. Each keeps its own keys.
    pub(super) fn resume(&mut self) -> Flow {
        let (member, processes) =
            (&mut *self.member, self.driver.job.round.depot.iter().map(|it| it.routes.processes()).sum());
        self.driver.resume_with(&mut |driver, policy| {
            let (store, mut loaded) = if member.index == 0 { driver.load(policy)? } else { (None, None) };
            let note = loaded.as_ref().map(pack).transpose()?.unwrap_or_default();
            let mut session = Session { driver, member };
            for next in 1..processes {
                for letter in
                    session.confer(|process| if process == next { note.clone() } else { Vec::new() })?
                {
                    loaded = Some(unpack(letter.note)?);
                }
            }
            Ok((store, loaded))
        })
    }

    pub(super) fn checkpoint(&mut self) -> Flow {
        self.begin_epoch(Purpose::Settle)?;
        self.drain()?;
        self.member.agreement.wants_checkpoint = false;
        self.gather()?;
        if std::mem::take(&mut self.member.agreement.wants_savepoint) {
            return self.save();
        }
        match &self.driver.job.checkpoints {
            _ if !self.is_first() => Ok(()),
            Some(checkpoints) if checkpoints.follows_every_round() => self.driver.checkpoint_now(),
            _ => self.driver.complete_checkpoint().and_then(|()| self.driver.begin_checkpoint()),
        }
    }

    /// Gives process 0 the others' parts of the checkpoint that it begins next.
    fn gather(&mut self) -> Flow {
        self.member.checkpoints += 1;
        let mut note = Vec::new();
        if !self.is_first() {
            let sources =
                (0..self.member.inputs.len()).map(|source| self.portion(source)).collect::<Result<_, _>>()?;
            note = Saved::of(&self.driver.contribute(self.member.checkpoints, sources)?)?.0;
        }
        let letters =
            self.confer(|process| if process == 0 { std::mem::take(&mut note) } else { Vec::new() })?;
        let contributions =
            letters.into_iter().map(|letter| Saved(letter.note).get()).collect::<Result<_, _>>()?;
        self.driver
            .job
            .checkpoints
            .iter_mut()
            .zip([contributions])
            .for_each(|(own, others)| own.accept(others));
        (0..self.member.inputs.len()).for_each(|source| self.catch_up(source));
        Ok(())
    }

    fn portion(&mut self, source: usize) -> Result<Portion, Error> {
        Ok(match self.member.agreement.sources[source].division {
            _ if self.member.inputs[source].is_absent => Portion::Records(0),
            Division::Splits => Portion::Splits(self.driver.source_memo(source)?),
            _ => Portion::Records(
                self.driver.job.splits[source].all.iter().map(|split| split.records_read).sum(),
            ),
        })
    }

    /// Tells a source that is dealt how far all processes together have come.
    fn catch_up(&mut self, source: usize) {
        let agreement = &self.member.agreement;
        if !agreement.sources[source].division.is_dealt() {
            return;
        }
        for (index, clock) in self.driver.job.round.clocks.iter_mut().enumerate() {
            agreement
                .level_of(index, source)
                .filter(|&at| at != END)
                .into_iter()
                .for_each(|at| clock.lift(source, at));
        }
        let next = agreement.sources[source].next_number;
        self.divisible(source).renumber(next);
    }

    /// Every process answers those who have asked it for a savepoint.
    fn save(&mut self) -> Flow {
        let askers = self.driver.job.control.take_savepoint_requests();
        let path = if self.is_first() { Saved::of(self.driver.save()?.as_os_str())?.0 } else { Vec::new() };
        for letter in self.confer(|_| path.clone())? {
            let path = PathBuf::from(Saved(letter.note).get::<std::ffi::OsString>()?);
            askers.iter().for_each(|asker| drop(asker.send(path.clone())));
        }
        Ok(())
    }

    /// Tells this process's sources, once, that the last checkpoint is durable.
    pub(super) fn commit_sources(&mut self) -> Flow {
        let Self { driver, member } = self;
        let is_news = std::mem::replace(&mut member.committed, member.checkpoints) < member.checkpoints;
        if is_news { driver.commit_sources() } else { Ok(()) }
    }

    /// No process says that the job has finished before process 0 has published all of its output.
    pub(super) fn finish(&mut self) -> Flow {
        self.refuse_strays()?;
        let has_checkpoints = self.driver.job.checkpoints.is_some();
        if has_checkpoints { self.gather() } else { self.confer(|_| Vec::new()).map(drop) }?;
        if self.is_first() {
            self.driver.finish()?;
            // The outcome is settled, whatever becomes of the others now.
            if self.confer(|_| Vec::new()).is_ok() {
                self.member.mesh.finish();
            }
            return Ok(());
        }
        self.confer(|_| Vec::new())?;
        self.member.mesh.finish();
        let is_stopped = self.driver.job.shutdown == Some(Shutdown::Stop);
        if has_checkpoints || !(is_stopped && self.driver.plan().holds_records()) {
            self.driver.commit_sources()?;
        }
        self.driver.end(if is_stopped { Phase::Stopped } else { Phase::Finished });
        Ok(())
    }
}

/// What `collect` has gathered stays with process 0.
fn pack(Loaded { number, manifest, segments }: &Loaded) -> Result<Vec<u8>, Error> {
    let parts = Decoder::new(manifest).take::<Manifest>()?.parts;
    let states = parts.iter().filter(|part| part.identity.role == Role::State);
    let memos =
        states.flat_map(|part| if let Kept::State(state) = &part.kept { &state.segments[..] } else { &[] });
    let segments: Vec<_> =
        memos.filter_map(|memo| Some((memo.id, Bytes::new(segments.get(&memo.id)?)))).collect();
    Ok(Saved::of(&(number, Bytes::new(manifest), segments))?.0)
}

fn unpack(note: Vec<u8>) -> Result<Loaded, Error> {
    let (number, manifest, segments): (u64, ByteBuf, Vec<(SegmentId, ByteBuf)>) = Saved(note).get()?;
    let segments = segments.into_iter().map(|(id, bytes)| (id, bytes.into_vec())).collect();
    Ok(Loaded { number, manifest: manifest.into_vec(), segments })
}
