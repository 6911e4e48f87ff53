//! Exactly-once output, from what librdkafka offers: it can fence an earlier producer, but not revive its transaction.
//!
//! Each transaction holds messages and a *note* of the writer's progress. After a start, or any doubt, the writer:
//!
//! 1. fences its predecessors, which settles their last transaction one way or the other;
//! 2. commits a marker among the notes, since a reader that gets nothing more may only be waiting;
//! 3. reads the committed notes up to that marker. The last of its own says what has been published.

use crate::connector::outbox::Destination;
use crate::connector::retry::Fault;
use std::hash::{BuildHasher, RandomState};

/// A transactional producer, and a reader of notes.
pub(super) trait Transactions: Send + 'static {
    /// How much one transaction carries.
    const MAX_BYTES: u64;

    fn topic(&self) -> &str;
    /// Starts afresh as the only producer called `writer`.
    fn fence(&mut self, writer: &str) -> Result<(), Fault>;
    fn begin(&mut self) -> Result<(), Fault>;
    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault>;
    fn note(&mut self, key: &str, value: &str) -> Result<(), Fault>;
    fn commit(&mut self) -> Result<(), Fault>;
    /// Shows the key and value of each committed note, oldest first, until one `is_last`.
    fn read_notes(&mut self, is_last: impl FnMut(&[u8], &[u8]) -> bool) -> Result<(), Fault>;
    /// Drops the producer, and tries to abort its transaction first.
    fn hang_up(&mut self);
}

pub(super) struct Protocol<T> {
    client: T,
    /// What has been published, while there is no doubt about that.
    progress: Option<String>,
    is_in_transaction: bool,
}

impl<T: Transactions> Protocol<T> {
    pub(super) fn new(client: T) -> Self {
        Self { client, progress: None, is_in_transaction: false }
    }

    fn recover(&mut self, writer: &str) -> Result<String, Fault> {
        // A key of its own, or compaction would let it replace the progress.
        let (marker, nonce) = (format!("{writer}/marker"), RandomState::new().hash_one(writer).to_string());
        self.client.fence(writer)?;
        self.client.begin()?;
        self.client.note(&marker, &nonce)?;
        self.client.commit()?;
        let mut progress = String::new();
        self.client.read_notes(|key, value| {
            if key == writer.as_bytes() {
                progress = String::from_utf8_lossy(value).into_owned();
            }
            key == marker.as_bytes() && value == nonce.as_bytes()
        })?;
        Ok(progress)
    }
}

impl<T: Transactions> Destination for Protocol<T> {
    const MAX_TRANSACTION_BYTES: u64 = T::MAX_BYTES;

    /// The transaction itself begins with its first chunk.
    fn begin(&mut self, writer: &str) -> Result<String, Fault> {
        let progress = self.progress.take().map_or_else(|| self.recover(writer), Ok)?;
        Ok(self.progress.insert(progress).clone())
    }

    fn target(&self) -> String {
        format!("topic `{}`", self.client.topic())
    }

    fn send(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        if !std::mem::replace(&mut self.is_in_transaction, true) {
            self.client.begin()?;
        }
        self.client.send(chunk)
    }

    fn commit(&mut self, writer: &str, progress: &str) -> Result<(), Fault> {
        self.client.note(writer, progress)?;
        self.client.commit()?;
        (self.progress, self.is_in_transaction) = (Some(progress.to_owned()), false);
        Ok(())
    }

    fn abandon(&mut self, is_sound: bool) {
        if std::mem::take(&mut self.is_in_transaction) || !is_sound {
            self.progress = None;
            self.client.hang_up();
        }
    }
}
