//! A connector as a sink. Its buffer only ever holds whole records, so its place gets no others.

use super::Connector;
use super::place::{Outlet, Output, cannot};
use super::pledge::{Chores, Pledge};
use super::roll::{Part, Roll};
use crate::Error;
use crate::checkpoint::Saved;
use crate::format::{Encode, Encoder, Format};
use crate::sink::{JobInfo, Prepared, Sink};
use serde::{Deserialize, Serialize};
use std::io;

const BUFFER_SIZE: usize = 64 << 10;

pub(super) struct Writer<E> {
    name: String,
    job: JobInfo,
    outlet: Box<dyn Outlet>,
    encoder: E,
    buffer: Vec<u8>,
    /// Where the last whole record ends. An error or panic in `Serialize` leaves more behind it.
    whole: usize,
    /// How much the buffer may hold before the next record has to [make room](Self::make_room).
    limit: usize,
    roll: Option<Roll>,
    part: Option<Part>,
    has_finished: bool,
    has_failed: bool,
}

/// What a checkpoint keeps of a [`Writer`].
#[derive(Serialize, Deserialize)]
struct Kept<E> {
    encoder: E,
    part: Option<Part>,
    pledge: Pledge,
}

impl<E: Encoder> Writer<E> {
    fn open(place: &impl Output, job: &JobInfo, encoder: E, saved: Option<Saved>) -> Result<Self, Error> {
        let (name, roll) = (place.name(), place.roll());
        roll.iter().try_for_each(Roll::check)?;
        let (outlet, encoder, part) = match saved.as_ref().map(Saved::get).transpose()? {
            Some(Kept { encoder, part, pledge }) => (place.resume(job, &pledge), encoder, part),
            None => (place.create(job), encoder, None),
        };
        Ok(Self {
            outlet: outlet.map_err(|cause| cannot("write", &name, &cause))?,
            name,
            job: job.clone(),
            encoder,
            buffer: Vec::new(),
            whole: 0,
            limit: 0,
            roll,
            part,
            has_finished: false,
            has_failed: false,
        })
    }

    /// Lets the encoder add to the buffer.
    fn append(&mut self, add: impl FnOnce(&mut E, &mut Vec<u8>)) {
        self.buffer.truncate(self.whole);
        add(&mut self.encoder, &mut self.buffer);
        self.whole = self.buffer.len();
    }

    fn check(&mut self, outcome: io::Result<()>) -> Result<(), Error> {
        self.has_failed |= outcome.is_err();
        outcome.map_err(|cause| cannot("write", &self.name, &cause))
    }

    fn drain(&mut self) -> Result<(), Error> {
        let written = if self.whole > 0 { self.outlet.write(&self.buffer[..self.whole]) } else { Ok(()) };
        if let Some(part) = &mut self.part {
            part.size += self.whole as u64;
        }
        // After a failure nobody knows how much was written, so none of it is tried again.
        (self.whole, self.limit) = (0, 0);
        self.check(written)
    }

    /// Drains the records that the encoder was holding back, too.
    fn drain_all(&mut self) -> Result<(), Error> {
        self.buffer.truncate(self.whole);
        self.encoder.release(&mut self.buffer)?;
        self.whole = self.buffer.len();
        self.drain()
    }

    /// Empties the buffer, and starts a new part if one is due.
    #[cold]
    fn make_room(&mut self) -> Result<(), Error> {
        self.drain()?;
        let mut room = u64::MAX;
        if let Some(roll) = self.roll {
            room = self.part.map_or(0, |part| roll.room_in(part));
            if room == 0 {
                self.drain_all()?;
                let rolled = self.outlet.roll();
                self.check(rolled)?;
                room = roll.room_in(*self.part.insert(Part::begin()));
                self.append(|encoder, out| encoder.repeat_header(out));
            }
        }
        self.limit = room.min(BUFFER_SIZE as u64) as usize;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.roll.is_some_and(|roll| roll.age.is_some()) {
            // Time may pass before the next record, which then has to look at the clock.
            self.limit = 0;
        }
        // Nobody can see staged output yet, so there is no hurry.
        if self.outlet.is_staged() { Ok(()) } else { self.drain_all() }
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.drain_all()?;
        self.has_finished = true;
        let finished = self.outlet.finish();
        self.check(finished)
    }

    fn prepare(&mut self) -> Result<Prepared, Error> {
        if self.has_failed {
            return Err(cannot("write", &self.name, &io::Error::other("an earlier write failed")));
        }
        if !self.outlet.is_staged() {
            return self.drain_all().map(|()| Prepared::default());
        }
        // In a bounded job, rows that wait for their header go on waiting, or a checkpoint could change it.
        if self.job.is_bounded { self.drain() } else { self.drain_all() }?;
        let mut pledge = Pledge { files: Vec::new(), is_last: self.has_finished };
        let mut chores = Chores::default();
        let pledged = self.outlet.prepare(&mut pledge, &mut chores);
        self.check(pledged)?;
        let (name, is_withheld) = (self.name.clone(), self.job.is_bounded && !pledge.is_last);
        let prepared = Prepared::keeping(&Kept { encoder: &self.encoder, part: self.part, pledge })?
            .with_sync(move || chores.run().map_err(|cause| cannot("write", &name, &cause)));
        Ok(if is_withheld { prepared.withheld() } else { prepared })
    }

    fn commit(&mut self) -> Result<(), Error> {
        let committed = self.outlet.commit();
        self.check(committed)
    }
}

impl<P, F: Format> Connector<P, F> {
    #[inline]
    fn writer(&mut self) -> &mut Writer<F::Encoder> {
        self.writer.as_mut().expect("a sink is opened before it is written")
    }
}

/// Only `T = ()` is a sink, which lets `file(path).csv()` infer it without naming the record type.
#[diagnostic::do_not_recommend]
impl<P: Output, F: Encode<R>, R> Sink<R> for Connector<P, F> {
    fn restore(&mut self, prepared: Saved) -> Result<(), Error> {
        self.reader.restored = Some(prepared);
        Ok(())
    }

    fn open(&mut self, job: &JobInfo) -> Result<(), Error> {
        let (encoder, saved) = (self.reader.format.encoder(), self.reader.restored.take());
        self.writer = Some(Writer::open(&self.reader.place, job, encoder, saved)?);
        Ok(())
    }

    #[inline]
    fn write(&mut self, record: R) -> Result<(), Error> {
        let writer = self.writer();
        if writer.whole >= writer.limit {
            writer.make_room()?;
        }
        writer.buffer.truncate(writer.whole);
        F::encode(&mut writer.encoder, &record, &mut writer.buffer)
            .map_err(|cause| Error::new(format!("cannot write a record to {}: {cause}", writer.name)))?;
        writer.whole = writer.buffer.len();
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.writer.as_mut().map_or(Ok(()), Writer::flush)
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.writer().finish()
    }

    fn prepare(&mut self) -> Result<Prepared, Error> {
        self.writer().prepare()
    }

    fn commit(&mut self) -> Result<(), Error> {
        let committed = self.writer.as_mut().map_or(Ok(()), Writer::commit);
        // This closes a pipe, whose reader may be waiting for that.
        self.writer.take_if(|writer| !writer.job.has_checkpoints);
        committed
    }
}
