//! Encoded records on their way to a file, in the buffers that they were encoded into.

use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;

/// How much is handed on at once: enough to pay for waking a thread, and to compress well by itself.
pub(super) const BLOCK_SIZE: usize = 512 << 10;
const MAX_SPARES: usize = 128;
/// A larger buffer came from a huge record, and is not worth keeping.
const MAX_SPARE_SIZE: usize = 1 << 20;

/// Each piece is whole records.
#[derive(Default)]
pub(super) struct Block {
    pub(super) pieces: SmallVec<[Vec<u8>; 1]>,
    pub(super) size: usize,
}

impl Block {
    pub(super) fn push(&mut self, piece: Vec<u8>) {
        self.size += piece.len();
        self.pieces.push(piece);
    }
}

/// Buffers that have been written, for any thread to fill again.
#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Vec<u8>>>>);

impl Spares {
    pub(super) fn take(&self) -> Vec<u8> {
        self.0.lock().pop().unwrap_or_default()
    }

    pub(super) fn keep(&self, buffers: impl IntoIterator<Item = Vec<u8>>) {
        let mut spares = self.0.lock();
        for mut buffer in buffers {
            if spares.len() < MAX_SPARES && (1..=MAX_SPARE_SIZE).contains(&buffer.capacity()) {
                buffer.clear();
                spares.push(buffer);
            }
        }
    }
}
