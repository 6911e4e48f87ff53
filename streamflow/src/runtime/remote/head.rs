//! What travels beside each record, written as its differences from the head before.
//!
//! A position is a morsel's id in its high half, and counts what the morsel has sent in its low half. A cause is that id
//! and the offset of an input record. What a later stage sends has the position and the cause of what led to it.
//!
//! A *branch* orders the results of one record, which may part ways and meet again. An update of a table is often a delete
//! for one key and then an insert for another, and a sink that had them the other way round could lose the row. Each layer
//! but the last counts such results in bits of its own, the first layer in the highest.
//!
//! Most heads are one word: a byte for the position, the hash, a byte for the cause and two for the time. The others have
//! [`LONG`] in the first byte, and after the hash, all of their differences as numbers of any length.

/// The low bits of a morsel's id, which number a process's morsels within an epoch, in input order.
pub(crate) const MORSEL_BITS: u32 = 21;
/// No head is shorter.
pub(crate) const HEAD_BYTES: usize = size_of::<u64>();
const LONG: u8 = u8::MAX;

/// No id is 0, which is the cause of what has none.
pub(crate) fn morsel_id(process: usize, number: u32) -> u32 {
    (process as u32 + 1) << MORSEL_BITS | number
}

/// What the `layer`th of so many `layers`, from 1, adds to a branch for each further result.
pub(crate) fn branch_step(layer: usize, layers: usize) -> u64 {
    if layer < layers { 1_u64.unbounded_shl((64 - 64 / (layers - 1) * layer) as u32) } else { 0 }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Head {
    /// Which step and input it is for.
    pub(crate) tag: u32,
    /// The half of its key's hash that tables use, so that its state can be fetched before it is decoded.
    pub(crate) hash: u32,
    pub(crate) position: u64,
    pub(crate) branch: u64,
    pub(crate) cause: u64,
    pub(crate) time: i64,
}

#[derive(Default)]
pub(crate) struct HeadWriter {
    pub(crate) bytes: Vec<u8>,
    last: Head,
}

#[inline(always)]
fn zigzag(difference: u64) -> u64 {
    difference << 1 ^ (difference as i64 >> 63) as u64
}

#[inline(always)]
fn unzigzag(number: u64) -> u64 {
    number >> 1 ^ (number & 1).wrapping_neg()
}

impl HeadWriter {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, head: Head) {
        let last = std::mem::replace(&mut self.last, head);
        let (position, cause) =
            (head.position.wrapping_sub(last.position), head.cause.wrapping_sub(last.cause));
        let time = zigzag(head.time.wrapping_sub(last.time) as u64);
        let (tag, branch) = (u64::from(head.tag ^ last.tag), head.branch ^ last.branch);
        if position < LONG.into() && tag | branch | cause >> 8 | time >> 16 == 0 {
            let word = position | u64::from(head.hash) << 8 | cause << 40 | time << 48;
            self.bytes.extend_from_slice(&word.to_le_bytes());
        } else {
            self.put_long(head.hash, [tag, branch, position, zigzag(cause), time]);
        }
    }

    fn put_long(&mut self, hash: u32, numbers: [u64; 5]) {
        self.bytes.push(LONG);
        self.bytes.extend_from_slice(&hash.to_le_bytes());
        for mut number in numbers {
            while number >= 0x80 {
                self.bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.bytes.push(number as u8);
        }
    }
}

#[derive(Clone)]
pub(crate) struct HeadReader<'a> {
    bytes: &'a [u8],
    pub(super) last: Head,
}

impl<'a> HeadReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, last: Head::default() }
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = *self.bytes.split_off_first()?;
            number |= u64::from(byte & 0x7F).wrapping_shl(shift);
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
    }
}

impl Iterator for HeadReader<'_> {
    type Item = Head;

    #[inline(always)]
    fn next(&mut self) -> Option<Head> {
        let (last, word) = (self.last, u64::from_le_bytes(*self.bytes.first_chunk()?));
        let [tag, branch, position, cause, time] = if word as u8 == LONG {
            self.bytes = &self.bytes[1 + size_of::<u32>()..];
            [self.number()?, self.number()?, self.number()?, unzigzag(self.number()?), self.number()?]
        } else {
            self.bytes = &self.bytes[HEAD_BYTES..];
            [0, 0, word & 0xFF, word >> 40 & 0xFF, word >> 48]
        };
        self.last = Head {
            tag: last.tag ^ tag as u32,
            branch: last.branch ^ branch,
            hash: (word >> 8) as u32,
            position: last.position.wrapping_add(position),
            cause: last.cause.wrapping_add(cause),
            time: last.time.wrapping_add(unzigzag(time) as i64),
        };
        Some(self.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_heads_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut step = || {
            let edges =
                [0, 0, 0, 1, 254, 255, 256, 32_767, 32_768, 1 << 63, random.u64(..) >> random.u32(..64)];
            edges[random.usize(..edges.len())].wrapping_mul([1, 1, u64::MAX][random.usize(..3)])
        };
        let next = |last: &Head| {
            Some(Head {
                tag: last.tag.wrapping_add(step() as u32),
                branch: last.branch.wrapping_add(step()),
                hash: step() as u32,
                position: last.position.wrapping_add(step()),
                cause: last.cause.wrapping_add(step()),
                time: last.time.wrapping_add(step() as i64),
            })
        };
        let heads: Vec<_> = std::iter::successors(Some(Head::default()), next).take(50_000).collect();
        let mut writer = HeadWriter::default();
        heads.iter().for_each(|&head| writer.put(head));
        assert_eq!(HeadReader::new(&writer.bytes).collect::<Vec<_>>(), heads);
    }
}
