//! The first byte of each value. Stored checkpoints depend on every number here.

/// The tags of one kind of number: small ones are their own tag, and the others follow theirs.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    /// The tags from `small` to `last_small` stand for 0, 1 and so on.
    pub(super) small: u8,
    pub(super) last_small: u8,
    /// The tags from `wide` to `last_wide` precede a number of 1, 2 and so on little-endian bytes.
    pub(super) wide: u8,
    pub(super) last_wide: u8,
}

pub(super) const UNSIGNED: Numbers = Numbers { small: 0x00, last_small: 0x5f, wide: 0x60, last_wide: 0x6f };
/// In zigzag order: 0, -1, 1, -2 and so on.
pub(super) const SIGNED: Numbers = Numbers { small: 0x70, last_small: 0x8f, wide: 0x90, last_wide: 0x9f };
/// The length of the UTF-8 that follows.
pub(super) const TEXT: Numbers = Numbers { small: 0xa0, last_small: 0xb7, wide: 0xb8, last_wide: 0xbf };
/// The index of a name, in the order that [`NEW_NAME`] gave them.
pub(super) const NAME: Numbers = Numbers { small: 0xc0, last_small: 0xe7, wide: 0xe8, last_wide: 0xef };

pub(super) const UNIT: u8 = 0xf0;
pub(super) const FALSE: u8 = 0xf1;
pub(super) const TRUE: u8 = 0xf2;
pub(super) const F32: u8 = 0xf3;
pub(super) const F64: u8 = 0xf4;
pub(super) const CHAR: u8 = 0xf5;
pub(super) const BYTES: u8 = 0xf6;
pub(super) const NONE: u8 = 0xf7;
pub(super) const SOME: u8 = 0xf8;
pub(super) const SEQUENCE: u8 = 0xf9;
pub(super) const MAP: u8 = 0xfa;
/// Closes a sequence or a map. With no count in front, no `Serialize` can state a wrong one.
pub(super) const END: u8 = 0xfb;
pub(super) const UNIT_VARIANT: u8 = 0xfc;
pub(super) const VARIANT: u8 = 0xfd;
pub(super) const NEW_NAME: u8 = 0xfe;

impl Numbers {
    #[inline]
    pub(super) fn has(self, tag: u8) -> bool {
        (self.small..=self.last_wide).contains(&tag)
    }
}
