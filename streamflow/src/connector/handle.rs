//! The stored bytes of one file, which can be closed and opened again beneath whatever decodes them.

use super::input::Seekable;
use super::listing::{Listing, Object};
use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read, SeekFrom};
use std::sync::Arc;

/// Where reading stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    At(u64),
    Unknown,
    /// Nowhere: the last byte so far is followed by `WouldBlock`.
    Growing,
}

/// Clones share one offset.
#[derive(Clone)]
pub(super) struct Handle(Arc<Mutex<State>>);

struct State {
    origin: Option<(Arc<dyn Listing>, Object)>,
    bytes: Option<Box<dyn Seekable>>,
    /// Where `bytes` stands, if that is known.
    cursor: Option<u64>,
    offset: u64,
    /// The end of the furthest read.
    extent: u64,
    end: End,
}

impl Handle {
    /// Of bytes that cannot be opened again.
    pub(super) fn of(bytes: Box<dyn Seekable>, end: End) -> Self {
        Self::new(None, Some(bytes), end)
    }

    /// Opens nothing yet.
    pub(super) fn to(listing: &Arc<dyn Listing>, object: &Object, end: End) -> Self {
        Self::new(Some((Arc::clone(listing), object.clone())), None, end)
    }

    fn new(origin: Option<(Arc<dyn Listing>, Object)>, bytes: Option<Box<dyn Seekable>>, end: End) -> Self {
        Self(Arc::new(Mutex::new(State { origin, bytes, cursor: Some(0), offset: 0, extent: 0, end })))
    }

    pub(super) fn end(&self) -> End {
        self.0.lock().end
    }

    pub(super) fn set_end(&self, end: End) {
        self.0.lock().end = end;
    }

    pub(super) fn extent(&self) -> u64 {
        self.0.lock().extent
    }

    /// Says that an earlier handle has read this far.
    pub(super) fn set_extent(&self, extent: u64) {
        self.0.lock().extent = extent;
    }

    pub(super) fn go_to(&self, offset: u64) {
        self.0.lock().offset = offset;
    }

    /// Whether the store identifies the content, so that it need not be sampled.
    pub(super) fn is_tagged(&self) -> bool {
        self.0.lock().origin.as_ref().is_some_and(|(_, object)| object.tag.is_some())
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.lock().bytes.is_some()
    }

    pub(super) fn close(&self) {
        let state = &mut *self.0.lock();
        if state.origin.is_some() {
            (state.bytes, state.cursor) = (None, Some(0));
        }
    }

    /// Lets `look` read anywhere, without disturbing the offset.
    pub(super) fn inspect<T>(
        &self,
        look: impl FnOnce(&mut Box<dyn Seekable>) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = &mut *self.0.lock();
        state.cursor = None;
        look(state.open()?)
    }
}

impl State {
    fn open(&mut self) -> io::Result<&mut Box<dyn Seekable>> {
        if let (None, Some((listing, object))) = (&self.bytes, &self.origin) {
            self.bytes = Some(listing.open(object)?);
        }
        Ok(self.bytes.as_mut().expect("what cannot be opened again is never closed"))
    }
}

impl Read for Handle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = &mut *self.0.lock();
        let (offset, end) = (state.offset, state.end);
        let left = if let End::At(end) = end { end.saturating_sub(offset) } else { u64::MAX };
        let wanted = left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let is_in_place = state.cursor.take() == Some(offset);
        let bytes = state.open()?;
        if !is_in_place {
            bytes.seek(SeekFrom::Start(offset))?;
        }
        match (bytes.read(&mut buffer[..wanted])?, end) {
            (0, End::Growing) => {
                // The offset of a bookmark may be beyond the end of a copy, which has then been read in full.
                if offset > state.extent {
                    state.extent = state.open()?.seek(SeekFrom::End(0))?.clamp(state.extent, offset);
                }
                Err(ErrorKind::WouldBlock.into())
            }
            // The files in /sys are shorter than they claim, and go on claiming it.
            (0, End::At(end)) if bytes.seek(SeekFrom::End(0))? < end => {
                Err(io::Error::other("it was truncated while it was being read"))
            }
            (0, _) => Ok(0),
            (size, _) => {
                state.offset += size as u64;
                (state.cursor, state.extent) = (Some(state.offset), state.extent.max(state.offset));
                Ok(size)
            }
        }
    }
}
