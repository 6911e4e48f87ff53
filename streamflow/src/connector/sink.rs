//! A connector as a sink. Its buffer only ever holds whole records, so its place gets no others.

use super::Connector;
use super::place::{Outlet, Output, cannot};
use crate::Error;
use crate::format::{Encode, Encoder, Format};
use crate::sink::{JobInfo, Sink};

const BUFFER_SIZE: usize = 64 << 10;

pub(super) struct Writer<E> {
    name: String,
    outlet: Box<dyn Outlet>,
    encoder: E,
    buffer: Vec<u8>,
    /// Where the last whole record ends. An error or panic in `Serialize` leaves more behind it.
    whole: usize,
}

impl<E: Encoder> Writer<E> {
    fn release(&mut self) {
        self.buffer.truncate(self.whole);
        self.encoder.release(&mut self.buffer);
        self.whole = self.buffer.len();
    }

    fn drain(&mut self) -> Result<(), Error> {
        let written = self.outlet.write_all(&self.buffer[..self.whole]).and_then(|()| self.outlet.flush());
        // After a failure nobody knows how much was written, so none of it is tried again.
        self.whole = 0;
        written.map_err(|cause| cannot("write", &self.name, &cause))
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
    fn open(&mut self, job: &JobInfo) -> Result<(), Error> {
        let name = self.reader.place.name();
        let outlet = self.reader.place.create(job).map_err(|cause| cannot("write", &name, &cause))?;
        let encoder = self.reader.format.encoder();
        self.writer = Some(Writer { name, outlet, encoder, buffer: Vec::new(), whole: 0 });
        Ok(())
    }

    #[inline]
    fn write(&mut self, record: R) -> Result<(), Error> {
        let writer = self.writer();
        writer.buffer.truncate(writer.whole);
        F::encode(&mut writer.encoder, &record, &mut writer.buffer)
            .map_err(|cause| Error::new(format!("cannot write a record to {}: {cause}", writer.name)))?;
        writer.whole = writer.buffer.len();
        if writer.whole >= BUFFER_SIZE { writer.drain() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Error> {
        // Nobody can see staged output yet, so there is no hurry.
        let Some(writer) = self.writer.as_mut().filter(|writer| !writer.outlet.is_staged()) else {
            return Ok(());
        };
        writer.release();
        writer.drain()
    }

    fn finish(&mut self) -> Result<(), Error> {
        let writer = self.writer();
        writer.release();
        writer.drain()?;
        writer.outlet.finish().map_err(|cause| cannot("write", &writer.name, &cause))
    }

    fn commit(&mut self) -> Result<(), Error> {
        let Some(Writer { outlet, name, .. }) = self.writer.take() else { return Ok(()) };
        outlet.commit().map_err(|cause| cannot("write", &name, &cause))
    }
}
