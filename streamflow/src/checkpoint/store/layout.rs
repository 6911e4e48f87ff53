//! The bytes of a checkpoint file: a preamble, an index, and then the parts that the index locates.
//!
//! The index has the place and checksum of inherited segments too. So a checkpoint depends on no other
//! byte of an older file, and cannot be mixed up with the files of another run.

use super::SegmentId;
use super::names::Marker;
use std::collections::BTreeMap;
use twox_hash::XxHash3_64;

pub(super) const VERSION: u64 = 1;
const MAGIC: u64 = u64::from_le_bytes(*b"STRMFLOW");

const WORD: u64 = 8;
/// The magic, the version, the length of the index and a checksum. Every version must start so, for a
/// newer file to be told from a damaged one.
pub(super) const PREAMBLE_LENGTH: u64 = 4 * WORD;

/// Where a manifest or a segment is.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The number of the checkpoint whose file holds it.
    pub(super) holder: u64,
    pub(super) offset: u64,
    pub(super) length: u64,
    checksum: u64,
}

impl Extent {
    pub(super) fn matches(&self, bytes: &[u8]) -> bool {
        XxHash3_64::oneshot(bytes) == self.checksum
    }

    fn to_words(self) -> [u64; 4] {
        [self.holder, self.offset, self.length, self.checksum]
    }

    fn from_words([holder, offset, length, checksum]: [u64; 4]) -> Self {
        Self { holder, offset, length, checksum }
    }
}

pub(super) struct Preamble {
    pub(super) version: u64,
    pub(super) index_length: u64,
}

impl Preamble {
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        match unseal(bytes)?[..] {
            [MAGIC, version, index_length] => Some(Self { version, index_length }),
            _ => None,
        }
    }
}

pub(super) struct Index {
    /// Its own number and its fallback, from which a marker that was never written can be made.
    pub(super) marker: Marker,
    pub(super) manifest: Extent,
    pub(super) segments: BTreeMap<SegmentId, Extent>,
}

impl Index {
    /// For a file that holds `manifest` and then `held`, in order, and refers to `inherited`.
    pub(super) fn lay_out(
        marker: Marker,
        manifest: &[u8],
        held: &[(SegmentId, &[u8])],
        inherited: BTreeMap<SegmentId, Extent>,
    ) -> Self {
        let mut end = PREAMBLE_LENGTH + Self::length(held.len() + inherited.len());
        let mut place = |bytes: &[u8]| {
            let (offset, length) = (end, bytes.len() as u64);
            end += length;
            Extent { holder: marker.latest, offset, length, checksum: XxHash3_64::oneshot(bytes) }
        };
        let manifest = place(manifest);
        let mut segments = inherited;
        segments.extend(held.iter().map(|&(id, bytes)| (id, place(bytes))));
        Self { marker, manifest, segments }
    }

    pub(super) fn number(&self) -> u64 {
        self.marker.latest
    }

    /// The numbers of the checkpoints whose files it needs, with repeats.
    pub(super) fn holders(&self) -> impl Iterator<Item = u64> {
        self.segments.values().map(|extent| extent.holder).chain([self.number()])
    }

    /// Six words for the checkpoint, six for each segment, and a checksum.
    fn length(segments: usize) -> u64 {
        (6 + 6 * segments as u64 + 1) * WORD
    }

    /// The start of the file, with the preamble.
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut words = vec![self.number(), self.marker.fallback.unwrap_or(0)];
        words.extend(self.manifest.to_words());
        for (id, extent) in &self.segments {
            words.extend([id.checkpoint, id.index.into()]);
            words.extend(extent.to_words());
        }
        [seal(&[MAGIC, VERSION, Self::length(self.segments.len())]), seal(&words)].concat()
    }

    /// From the bytes that follow the preamble.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let words = unseal(bytes)?;
        let ([[latest, fallback, manifest @ ..], rows @ ..], []) = words.as_chunks::<6>() else {
            return None;
        };
        let segments = rows.iter().map(|&[checkpoint, index, ref extent @ ..]| {
            Some((SegmentId { checkpoint, index: index.try_into().ok()? }, Extent::from_words(*extent)))
        });
        Some(Self {
            marker: Marker { latest: *latest, fallback: (*fallback != 0).then_some(*fallback) },
            manifest: Extent::from_words(*manifest),
            segments: segments.collect::<Option<_>>()?,
        })
    }
}

/// The bytes of `words`, and then their checksum.
pub(super) fn seal(words: &[u64]) -> Vec<u8> {
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
    bytes
}

fn unseal(bytes: &[u8]) -> Option<Vec<u64>> {
    let (body, checksum) = bytes.split_last_chunk()?;
    let (words, []) = body.as_chunks() else { return None };
    (XxHash3_64::oneshot(body) == u64::from_le_bytes(*checksum))
        .then(|| words.iter().copied().map(u64::from_le_bytes).collect())
}
