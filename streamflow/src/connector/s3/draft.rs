//! An object that is being uploaded, in parts that go out while the next is filled.

use super::bucket::key;
use super::client::{Client, Pending, TIDYING_PATIENCE};
use super::fault::unless;
use super::spill::{PAGE_SIZE, Page, Spill};
use super::uploads::Upload;
use crate::connector::place::changed;
use bytes::Bytes;
use crossbeam::channel::{Receiver, Sender, bounded};
use object_store::PutPayload;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

pub(super) const PART_SIZE: usize = 8 << 20;
/// An upload may have 10,000 parts, so their size doubles after each so many.
const PARTS_OF_ONE_SIZE: usize = 1000;
const MAX_PARTS_UNDER_WAY: usize = 8;

/// What the drafts of one sink share.
pub(super) struct Desk {
    pub(super) client: Client,
    /// It holds a message for each part that is under way.
    slots: (Sender<()>, Receiver<()>),
    spill: Mutex<Spill>,
    /// Each with its parts that are under way.
    abandoned: Mutex<Vec<(Upload, VecDeque<Pending<String>>)>>,
}

struct Slot(Receiver<()>);

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = self.0.try_recv();
    }
}

impl Desk {
    pub(super) fn new(client: Client) -> Arc<Self> {
        let (spill, abandoned) = Default::default();
        Arc::new(Self { client, slots: bounded(MAX_PARTS_UNDER_WAY), spill, abandoned })
    }

    fn wait_for_a_slot(&self) -> Slot {
        let _ = self.slots.0.send(());
        Slot(self.slots.1.clone())
    }

    pub(super) fn abort(&self, uploads: Vec<Upload>) {
        self.client.tidy(uploads, |link, upload| async move { link.uploads.abort(&upload).await });
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        // A part that arrived after the abort would stay behind.
        let deadline = Instant::now() + TIDYING_PATIENCE;
        let settled = mem::take(self.abandoned.get_mut()).into_iter().map(|(mut upload, under_way)| {
            upload.parts.extend(under_way.into_iter().filter_map(|part| part.value_by(deadline)));
            upload
        });
        self.abort(settled.collect());
    }
}

/// All that another process needs to go on with a draft.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) upload: Upload,
    /// What is too little for a part.
    #[serde(with = "serde_bytes")]
    tail: Vec<u8>,
}

pub(super) struct Draft {
    /// Its `id` is empty until it has been created, and its `length` counts the parts that are under way.
    upload: Upload,
    under_way: VecDeque<Pending<String>>,
    /// The next part is the one followed by the other.
    spilled: Vec<Page>,
    tail: Vec<u8>,
    /// Whether the key has to be free.
    is_new: bool,
    /// Whether it is published, or a checkpoint may need it. If not, it is aborted when it is dropped.
    is_kept: bool,
    desk: Arc<Desk>,
}

impl Draft {
    pub(super) fn new(desk: &Arc<Desk>, key: String, is_new: bool) -> Self {
        let upload = Upload { key, token: super::unique_name(), ..Upload::default() };
        Self::resume(desk, Progress { upload, tail: Vec::new() }, is_new)
    }

    pub(super) fn resume(desk: &Arc<Desk>, Progress { upload, tail }: Progress, is_new: bool) -> Self {
        let (under_way, spilled, is_kept) = (VecDeque::new(), Vec::new(), !upload.id.is_empty());
        Self { upload, under_way, spilled, tail, is_new, is_kept, desk: Arc::clone(desk) }
    }

    /// Starts the upload, unless that has been done.
    pub(super) fn create(&mut self) -> io::Result<()> {
        if !self.upload.id.is_empty() {
            return Ok(());
        }
        let (client, key) = (&self.desk.client, key(&self.upload.key)?);
        if self.is_new && client.look_at(&key)?.is_some() {
            return Err(changed(format!(
                "{key} is there already, so another job writes here, or has gone on from the same checkpoint"
            )));
        }
        let id = client
            .start(0, self.upload.clone(), |call, upload| async move { call.uploads.create(&upload).await });
        self.upload.id = id.wait()?;
        Ok(())
    }

    fn parts(&self) -> usize {
        self.upload.parts.len() + self.under_way.len()
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let size = PART_SIZE << (self.parts() / PARTS_OF_ONE_SIZE).min(9);
            let room = size - self.spilled.len() * PAGE_SIZE - self.tail.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            self.tail.extend_from_slice(now);
            if now.len() == room {
                self.send()?;
                self.tail.reserve_exact(size);
            }
            bytes = later;
        }
        Ok(())
    }

    /// Gives up nearly all of its memory.
    pub(super) fn rest(&mut self) -> io::Result<()> {
        self.desk.spill.lock().take_in(&mut self.tail, &mut self.spilled)
    }

    fn send(&mut self) -> io::Result<()> {
        self.create()?;
        let slot = Arc::new(self.desk.wait_for_a_slot());
        self.collect(Pending::is_over)?;
        let start = self.desk.spill.lock().read(&self.spilled)?;
        self.desk.spill.lock().release(&mut self.spilled);
        let halves = [start, mem::take(&mut self.tail)].into_iter().filter(|half| !half.is_empty());
        let part: PutPayload = halves.map(Bytes::from).collect();
        let (length, Upload { key, id, .. }) = (part.content_length() as u64, &self.upload);
        let input =
            (Upload { key: key.clone(), id: id.clone(), ..Upload::default() }, self.parts(), part, slot);
        self.under_way.push_back(self.desk.client.start(
            length,
            input,
            |call, (upload, index, part, _)| async move {
                call.linger();
                call.uploads.put(&upload, index, part).await
            },
        ));
        self.upload.length += length;
        Ok(())
    }

    fn collect(&mut self, is_awaited: fn(&Pending<String>) -> bool) -> io::Result<()> {
        while let Some(part) = self.under_way.pop_front_if(|part| is_awaited(part)) {
            self.upload.parts.push(unless(ErrorKind::NotFound, part.wait())?.ok_or_else(|| self.lost())?);
        }
        Ok(())
    }

    /// Sends the rest, and waits until the server has it all.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        if !self.tail.is_empty() || !self.spilled.is_empty() || self.parts() == 0 {
            self.send()?;
        }
        self.tail = Vec::new();
        self.collect(|_| true)
    }

    /// For a checkpoint, which the upload then has to outlast the job for.
    pub(super) fn progress(&mut self) -> io::Result<Progress> {
        self.collect(|_| true)?;
        self.is_kept = !self.upload.id.is_empty();
        let mut tail = self.desk.spill.lock().read(&self.spilled)?;
        tail.extend_from_slice(&self.tail);
        Ok(Progress { upload: self.upload.clone(), tail })
    }

    /// Makes a finished draft appear, unless an earlier attempt or an earlier run has.
    pub(super) fn publish(&mut self) -> io::Result<()> {
        let (client, upload) = (&self.desk.client, self.upload.clone());
        let completing = client.start(client.completion_weight(&upload), upload, |call, upload| async move {
            match call.uploads.complete(&upload).await {
                Err(_) if call.uploads.is_published(&upload).await.unwrap_or(false) => Ok(true),
                // This time, a failure to find out is retried.
                Err(object_store::Error::NotFound { .. }) => call.uploads.is_published(&upload).await,
                outcome => outcome.map(|()| true),
            }
        });
        if unless(ErrorKind::NotFound, completing.wait())? != Some(true) {
            return Err(self.lost());
        }
        self.is_kept = true;
        Ok(())
    }

    fn lost(&self) -> io::Error {
        let problem =
            format!("the upload of {} is gone, and the object is not there in its place", self.upload.key);
        if self.is_kept { changed(problem) } else { io::Error::other(problem) }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_kept && !self.upload.id.is_empty() {
            self.desk.abandoned.lock().push((mem::take(&mut self.upload), mem::take(&mut self.under_way)));
        }
    }
}
