//! Reads one connection after another. Each is a stream of its own, with its own header and line numbers.

use super::Socket;
use crate::Error;
use crate::connector::cutter::Cutters;
use crate::connector::decode::{Declared, decode};
use crate::connector::read_ahead::{Post, ReadAhead};
use crate::connector::retry::{Fault, Outage, Retry};
use crate::format::Framing;
use crate::source::BadRecord;
use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A connection that ends sooner than this, with nothing sent, counts as a failure to connect.
const PROBATION: Duration = Duration::from_secs(1);
/// More than it takes to tell how a stream is encoded.
const FIRST_BYTES: usize = 16;

/// The means to connect to a [`Socket`].
pub struct Dialer {
    socket: Socket,
    retry: Retry,
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    stream: Option<Arc<TcpStream>>,
    is_hung_up: bool,
    /// Of the current connection.
    first_bytes: Vec<u8>,
    loss: Option<String>,
}

/// Closes the connection when the job no longer reads it.
struct HangUp(Arc<Mutex<Line>>);

impl Drop for HangUp {
    fn drop(&mut self) {
        let mut line = self.0.lock();
        line.is_hung_up = true;
        line.stream.take().into_iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }
}

impl Dialer {
    pub(super) fn new(socket: Socket, retry: Retry) -> Self {
        Self { socket, retry, line: Arc::default() }
    }

    pub(in crate::connector) fn read_ahead<F: Framing>(
        self,
        cutters: Cutters<F>,
        declared: Declared,
    ) -> ReadAhead<F::Header> {
        let hang_up = HangUp(Arc::clone(&self.line));
        let work = move |post: &Post<F::Header>| match self.read_all(post, &cutters, declared) {
            // A source that is being stopped has nothing to fail at.
            _ if self.retry.wish().is_some() => Ok(_ = post.pause()),
            outcome => outcome,
        };
        ReadAhead::new(work, Some(Box::new(hang_up)))
    }

    fn read_all<F: Framing>(
        &self,
        post: &Post<F::Header>,
        cutters: &Cutters<F>,
        declared: Declared,
    ) -> Result<(), Error> {
        let mut outage = Outage::default();
        while !self.line.lock().is_hung_up {
            let fault = match self.socket.connect(&self.retry) {
                Err(fault) => fault,
                Ok(stream) => {
                    let start = Instant::now();
                    let Some(loss) = self.read_one(stream, post, cutters, declared)? else { return Ok(()) };
                    if !self.line.lock().first_bytes.is_empty() || start.elapsed() >= PROBATION {
                        tracing::info!("the connection to {} has ended: {loss}", self.socket.address);
                        outage = Outage::default();
                    }
                    Fault::Transient(loss)
                }
            };
            self.retry.sit_out(&mut outage, fault)?;
        }
        Ok(())
    }

    /// Reads a connection, and says why it was lost, unless there is to be no other.
    fn read_one<F: Framing>(
        &self,
        stream: TcpStream,
        post: &Post<F::Header>,
        cutters: &Cutters<F>,
        declared: Declared,
    ) -> Result<Option<String>, Error> {
        let (stream, name) = (Arc::new(stream), &self.socket.address);
        match &mut *self.line.lock() {
            Line { is_hung_up: true, .. } => return Ok(None),
            line => *line = Line { stream: Some(Arc::clone(&stream)), ..Line::default() },
        }
        let connection =
            Connection { stream, line: Arc::clone(&self.line), may_end: self.socket.ends_when_closed };
        // `start` is what came, if that was too little to tell how it is encoded.
        let (mut cutter, mut start) = (cutters(name), Vec::new());
        match decode(Box::new(connection), name, declared) {
            Ok(mut text) => {
                while !cutter.has_ended() && self.line.lock().loss.is_none() {
                    if !post.cut(&mut cutter, &mut text.bytes)? {
                        return Ok(None);
                    }
                }
            }
            Err(cause) if cause.kind() != ErrorKind::WouldBlock => return Err(self.retry.error(cause)),
            Err(_) => start = self.line.lock().first_bytes.clone(),
        }
        let Some(loss) = self.line.lock().loss.take() else { return Ok(None) };
        if self.socket.ends_when_closed {
            return Err(self.retry.error(loss));
        }
        self.line.lock().stream = None;
        let rest = if start.is_empty() { cutter.carry() } else { &start };
        // A format may have been holding whole lines back, to see what follows them.
        let (mut lines, half) = rest.split_at(memchr::memrchr2(b'\n', b'\r', rest).map_or(0, |end| end + 1));
        let line = cutter.next_line() + memchr::memchr_iter(b'\n', lines).count() as u64;
        if !lines.is_empty() {
            let mut last = cutters(name);
            last.resume(cutter.seam().0);
            while !last.has_ended() && post.cut(&mut last, &mut lines)? {}
        }
        if !half.is_empty() {
            let cause = format_args!("the connection was lost in the middle of this record: {loss}");
            post.bad(BadRecord::new(name, line, half, cause));
        }
        Ok(Some(loss))
    }
}

/// Says `WouldBlock` when it is lost, so that half a record is not taken for a last one.
struct Connection {
    stream: Arc<TcpStream>,
    line: Arc<Mutex<Line>>,
    may_end: bool,
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = (&*self.stream).read(buffer);
        let mut line = self.line.lock();
        let loss = match outcome {
            Ok(0) if !self.may_end => "the server closed it".to_owned(),
            Err(cause) if cause.kind() != ErrorKind::Interrupted => cause.to_string(),
            Ok(size) if line.first_bytes.len() < FIRST_BYTES => {
                line.first_bytes.extend(&buffer[..size.min(FIRST_BYTES)]);
                return Ok(size);
            }
            outcome => return outcome,
        };
        line.loss.get_or_insert(loss);
        Err(ErrorKind::WouldBlock.into())
    }
}
