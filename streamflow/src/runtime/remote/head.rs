//! What travels beside each record, written as its differences from the head before.
//!
//! A position is a morsel's id in its high half, and counts what the morsel has sent in its low half. A cause is that id
//! and the offset of an input record. What a later stage sends has the position and the cause of what led to it.

/// The low bits of a morsel's id, which number a process's morsels within an epoch, in input order.
pub(crate) const MORSEL_BITS: u32 = 21;

/// No id is 0, which is the cause of what has none.
pub(crate) fn morsel_id(process: usize, number: u32) -> u32 {
    (process as u32 + 1) << MORSEL_BITS | number
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Head {
    /// Which step and input it is for.
    pub(crate) tag: u32,
    pub(crate) position: u64,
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
    #[inline]
    pub(crate) fn put(&mut self, head: Head) {
        let last = std::mem::replace(&mut self.last, head);
        self.number(head.tag.into());
        self.number(head.position.wrapping_sub(last.position));
        self.number(zigzag(head.cause.wrapping_sub(last.cause)));
        self.number(zigzag(head.time.wrapping_sub(last.time) as u64));
    }

    #[inline(always)]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }
}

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

    #[inline]
    fn next(&mut self) -> Option<Head> {
        let last = self.last;
        self.last = Head {
            tag: self.number()? as u32,
            position: last.position.wrapping_add(self.number()?),
            cause: last.cause.wrapping_add(unzigzag(self.number()?)),
            time: last.time.wrapping_add(unzigzag(self.number()?) as i64),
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
        let mut number = || [0, u64::MAX, 1 << 63, random.u64(..) >> random.u32(..64)][random.usize(..4)];
        let head =
            |_| Head { tag: number() as u32, position: number(), cause: number(), time: number() as i64 };
        let (heads, mut writer): (Vec<_>, _) = ((0..1000).map(head).collect(), HeadWriter::default());
        heads.iter().for_each(|&head| writer.put(head));
        assert_eq!(HeadReader::new(&writer.bytes).collect::<Vec<_>>(), heads);
    }
}
