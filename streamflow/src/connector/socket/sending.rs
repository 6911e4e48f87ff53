//! Writes to a connection, and to a new one when that is lost.
//!
//! TCP does not say what the server has read. So a write that fails is repeated in full, and one that seemed to
//! succeed is not.

use super::Socket;
use crate::connector::place::Outlet;
use crate::connector::retry::{Fault, GLANCE, Retry};
use crate::{Error, Shutdown};
use crossbeam::channel::{RecvTimeoutError, bounded};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{self, TcpStream};
use std::time::{Duration, Instant};

/// How long a server that has gone is given to say so.
const REPLY_TIME: Duration = Duration::from_millis(200);
/// How long a job that is being stopped waits for a server that does not answer or read.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Sender {
    socket: Socket,
    retry: Retry,
    connection: Option<Connection>,
    /// What a connection starts with, once the first has.
    header: Vec<u8>,
    has_written: bool,
}

struct Connection {
    stream: TcpStream,
    is_new: bool,
    /// Whether the server has closed its own direction, and is known to read all the same.
    is_one_way: bool,
}

impl Sender {
    pub(super) fn connect(socket: Socket, retry: Retry) -> io::Result<Self> {
        let connection = retry.run(|| Connection::to(&socket, &retry)).map_err(cause_of)?;
        Ok(Self { socket, retry, connection: Some(connection), header: Vec::new(), has_written: false })
    }
}

/// The sink adds the address itself.
fn cause_of(error: Error) -> io::Error {
    let text = error.to_string();
    io::Error::other(text.split_once(": ").map_or(&*text, |(_, cause)| cause).to_owned())
}

impl Outlet for Sender {
    fn set_header(&mut self, header: &[u8]) {
        header.clone_into(&mut self.header);
    }

    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let Self { socket, retry, connection: kept, header, has_written } = self;
        let attempt = || {
            let mut connection = kept.take().map_or_else(|| Connection::to(socket, retry), Ok)?;
            let header =
                if std::mem::take(&mut connection.is_new) && *has_written { &header[..] } else { &[] };
            connection.send([header, records], retry)?;
            *kept = Some(connection);
            Ok(())
        };
        retry.run(attempt).map_err(cause_of)?;
        self.has_written = true;
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        let Some(mut connection) = self.connection.take() else { return Ok(()) };
        // Closing with a reply unread would reset the connection, and lose what has yet to be sent.
        let start = Instant::now();
        let outcome = connection.stream.shutdown(net::Shutdown::Write).and_then(|()| {
            while !connection.has_closed()? && start.elapsed() < REPLY_TIME && self.retry.wish().is_none() {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        });
        outcome.map_err(|cause| {
            io::Error::new(cause.kind(), format!("{cause}, so the last records may be lost"))
        })
    }
}

impl Connection {
    fn to(socket: &Socket, retry: &Retry) -> Result<Self, Fault> {
        // Neither looking up a name nor connecting can be interrupted, so a job that is stopped leaves them behind.
        let (done, outcome) = bounded(1);
        let (server, patience, start) = (socket.clone(), retry.clone(), Instant::now());
        let dial = move || drop(done.send(server.connect(&patience)));
        std::thread::Builder::new().name("streamflow-dial".to_owned()).spawn(dial).map_err(lost)?;
        let stream = loop {
            match outcome.recv_timeout(GLANCE) {
                Ok(stream) => break stream?,
                Err(RecvTimeoutError::Timeout) if !is_out_of_time(retry, start) => {}
                Err(_) => {
                    return Err(Fault::Fatal("the job was stopped before the server answered".to_owned()));
                }
            }
        };
        stream.set_write_timeout(Some(GLANCE)).map_err(lost)?;
        Ok(Self { stream, is_new: true, is_one_way: false })
    }

    /// Discards what the server has said, and tells whether it has ended that.
    fn has_closed(&mut self) -> io::Result<bool> {
        const MOST: u64 = 1 << 20;
        self.stream.set_nonblocking(true)?;
        let outcome = io::copy(&mut (&self.stream).take(MOST), &mut io::sink());
        self.stream.set_nonblocking(false)?;
        match outcome {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => Ok(false),
            outcome => outcome.map(|size| size < MOST),
        }
    }

    fn send(&mut self, parts: [&[u8]; 2], retry: &Retry) -> Result<(), Fault> {
        let is_doubtful = !self.is_one_way && self.has_closed().map_err(lost)?;
        parts.into_iter().try_for_each(|part| self.write_all(part, retry))?;
        // The first write to a server that has gone succeeds, and is answered with a reset.
        let start = Instant::now();
        while is_doubtful && start.elapsed() < REPLY_TIME {
            self.stream.take_error().and_then(|reset| reset.map_or(Ok(()), Err)).map_err(lost)?;
            std::thread::sleep(Duration::from_millis(1));
        }
        self.is_one_way |= is_doubtful;
        Ok(())
    }

    fn write_all(&mut self, mut bytes: &[u8], retry: &Retry) -> Result<(), Fault> {
        let mut last_progress = Instant::now();
        while !bytes.is_empty() {
            match self.stream.write(bytes) {
                Ok(size) => (bytes, last_progress) = (&bytes[size..], Instant::now()),
                Err(cause)
                    if matches!(
                        cause.kind(),
                        ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                    ) => {}
                Err(cause) => return Err(lost(cause)),
            }
            if is_out_of_time(retry, last_progress) {
                return Err(Fault::Fatal("the job was stopped while the server was not reading".to_owned()));
            }
        }
        Ok(())
    }
}

/// Whether a job that has been waiting `since` then is to end instead.
fn is_out_of_time(retry: &Retry, since: Instant) -> bool {
    match retry.wish() {
        Some(Shutdown::Stop) => since.elapsed() >= STOP_PATIENCE,
        wish => wish == Some(Shutdown::Cancel),
    }
}

fn lost(cause: io::Error) -> Fault {
    Fault::Transient(cause.to_string())
}
