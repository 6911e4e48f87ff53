//! Compresses each block by itself, so that any thread can.
//!
//! With zstd a block is a frame. With gzip it is a stretch of deflate that ends on a byte, and the stretches
//! are joined into one member, because some readers stop after the first. A member ends only where the file
//! has to be readable: at a flush of visible output, at a checkpoint, and at its end.

use super::block::Block;
use crate::Error;
use flate2::write::DeflateEncoder;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::mem;
use std::path::Path;

/// Deflate, with no name, time or system.
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
/// An empty deflate block that says it is the last.
const LAST_DEFLATE_BLOCK: [u8; 2] = [3, 0];

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    #[cfg(feature = "zstd")]
    Zstd,
}

/// A compressed block.
pub(super) struct Pressed {
    bytes: Vec<u8>,
    /// Of the block, if it is part of a gzip member.
    checksum: Option<flate2::Crc>,
}

impl Compression {
    /// The one that a name promises. One that we cannot keep is refused.
    pub(super) fn of(file_name: &OsStr) -> Result<Option<Self>, Error> {
        let extension = Path::new(file_name).extension().unwrap_or_default();
        match &*extension.to_string_lossy().to_ascii_lowercase() {
            "gz" | "gzip" => Ok(Some(Self::Gzip)),
            #[cfg(feature = "zstd")]
            "zst" | "zstd" => Ok(Some(Self::Zstd)),
            #[cfg(not(feature = "zstd"))]
            "zst" | "zstd" => Err(Error::setup(
                "zstd needs the cargo feature `zstd` of streamflow; turn it on, or write `.gz`",
            )),
            other @ ("7z" | "br" | "bz2" | "lz4" | "xz" | "zip") => {
                Err(Error::setup(format!("`.{other}` files cannot be written; write `.gz` or `.zst`")))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn press(self, block: &Block) -> io::Result<Pressed> {
        // In one piece, since where the pieces end depends on the threads, and may show in the result.
        let text = block.pieces.concat();
        match self {
            Self::Gzip => {
                let mut checksum = flate2::Crc::new();
                checksum.update(&text);
                let mut deflate = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
                deflate.write_all(&text)?;
                deflate.flush()?;
                Ok(Pressed { bytes: mem::take(deflate.get_mut()), checksum: Some(checksum) })
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                compressor.include_checksum(true)?;
                Ok(Pressed { bytes: compressor.compress(&text)?, checksum: None })
            }
        }
    }
}

/// The checksum of the gzip member that a file is in the middle of, if it is.
#[derive(Default)]
pub(super) struct Member(Option<flate2::Crc>);

impl Member {
    /// The bytes that add a block to the file, and leave that readable if it `seals`.
    pub(super) fn frame(&mut self, Pressed { mut bytes, checksum }: Pressed, seals: bool) -> Vec<u8> {
        let Some(checksum) = checksum else { return bytes };
        if self.0.is_none() {
            bytes.splice(..0, GZIP_HEADER);
        }
        self.0.get_or_insert_default().combine(&checksum);
        if let Some(whole) = self.0.take_if(|_| seals) {
            bytes.extend(LAST_DEFLATE_BLOCK);
            bytes.extend([whole.sum(), whole.amount()].map(u32::to_le_bytes).as_flattened());
        }
        bytes
    }
}
