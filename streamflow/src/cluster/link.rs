//! The connection to one peer, as the stream that Timely reads and writes.
//!
//! Timely panics when a stream fails, and never notices one that is silent. So a link sends heartbeats, reports its own
//! loss, and then ends Timely's stream as if the peer had finished. For that, it passes on only whole messages.

use super::channel::{Channel, Direction, MAX_PAYLOAD};
use super::meeting::MEETING_FRAMES;
use super::mesh::Event;
use super::parting;
use crate::error::{Error, ErrorKind};
use crossbeam::channel::Sender;
use parking_lot::Mutex;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

/// The kinds of frame. Data without a payload is a heartbeat.
const DATA: u8 = 0;
const FINISHED: u8 = 1;
const FAILED: u8 = 2;
/// The room for a larger message, such as a checkpoint, is given back.
const KEPT_BYTES: usize = 32 << 20;

pub(super) struct Connection {
    pub(super) channel: Channel,
    /// `None` once nothing more is sent.
    pub(super) outward: Mutex<Option<Direction>>,
    pub(super) peer: String,
    pub(super) timeout: Duration,
    /// Why this process is leaving, unless it has finished.
    pub(super) parting: Arc<OnceLock<Vec<u8>>>,
    pub(super) events: Sender<Event>,
    pub(super) bytes_sent: Arc<AtomicU64>,
}

impl Connection {
    /// A failure is left for the reader to notice, which may yet hear the reason.
    fn send(&self, kind: u8, payload: &[u8]) {
        let mut outward = self.outward.lock();
        let sent = outward.as_mut().and_then(|outward| self.channel.send(outward, kind, payload).ok());
        self.bytes_sent.fetch_add(sent.unwrap_or(0) as u64, Relaxed);
        outward.take_if(|_| sent.is_none() || kind != DATA);
    }

    pub(super) fn beat(&self) {
        self.send(DATA, &[]);
    }

    /// Ends every read and write, those under way included.
    pub(super) fn cut(&self) {
        let _already_closed = self.channel.socket.shutdown(Shutdown::Both);
    }

    fn loss(&self, cause: &io::Error) -> Error {
        let (kind, how) = match cause.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                (ErrorKind::Timeout, format!("it has been silent for {:?}", self.timeout))
            }
            io::ErrorKind::UnexpectedEof => (ErrorKind::Io, "its connection has closed".to_owned()),
            io::ErrorKind::InvalidData => (ErrorKind::Io, "what it sent was changed on the way".to_owned()),
            _ => (ErrorKind::Io, cause.to_string()),
        };
        parting::elsewhere(kind, format!("{} is lost: {how}", self.peer))
    }
}

pub(super) struct Link {
    connection: Arc<Connection>,
    inward: Direction,
    /// What has arrived, how much of that has been passed on, and how much is whole messages.
    arrived: Vec<u8>,
    given: usize,
    whole: usize,
    /// Whether Timely's empty last message is among those, and whether anything more can arrive.
    has_last_message: bool,
    is_over: bool,
}

impl Link {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        let (inward, arrived) = (Direction::at(MEETING_FRAMES), Vec::new());
        Self { connection, inward, arrived, given: 0, whole: 0, has_last_message: false, is_over: false }
    }

    fn receive(&mut self) {
        let failure = match self.connection.channel.receive(&mut self.inward) {
            Ok((DATA, payload)) => {
                self.arrived.extend_from_slice(payload);
                while let Some(header) = MessageHeader::try_read(&self.arrived[self.whole..]) {
                    self.whole += header.required_bytes();
                    self.has_last_message |= header.length == 0;
                }
                return;
            }
            Ok((FINISHED, _)) => None,
            Ok((_, reason)) => Some(parting::decode(reason)),
            Err(cause) => Some(self.connection.loss(&cause)),
        };
        if let Some(failure) = failure {
            let _the_job_is_gone = self.connection.events.send(Event::Lost(failure));
            self.connection.cut();
        }
        self.arrived.clear();
        if !self.has_last_message {
            let last = MessageHeader {
                channel: 0,
                source: 0,
                target_lower: 0,
                target_upper: 0,
                length: 0,
                seqno: 0,
            };
            last.write_to(&mut self.arrived).expect("a `Vec` takes any bytes");
        }
        (self.whole, self.is_over) = (self.arrived.len(), true);
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.whole && !self.is_over {
            self.arrived.drain(..self.given);
            if self.given > KEPT_BYTES {
                self.arrived.shrink_to_fit();
            }
            (self.given, self.whole) = (0, 0);
            self.receive();
        }
        let size = (&self.arrived[self.given..self.whole]).read(buffer)?;
        self.given += size;
        Ok(size)
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = bytes.len().min(MAX_PAYLOAD);
        if self.connection.parting.get().is_none() {
            self.connection.send(DATA, &bytes[..size]);
        }
        Ok(size)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    /// Timely reads from one clone, and writes to another.
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(Arc::clone(&self.connection)))
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        match self.connection.parting.get() {
            Some(reason) => self.connection.send(FAILED, reason),
            None => self.connection.send(FINISHED, &[]),
        }
        Ok(())
    }
}
