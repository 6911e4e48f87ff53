//! One thread appends to a file while another reads it, so neither relies on its cursor.

use std::fs::File;
use std::io;

/// Says where the bytes start.
pub(super) fn append(file: &File, bytes: &[u8]) -> io::Result<u64> {
    let offset = file.metadata()?.len();
    #[cfg(unix)]
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)?;
    #[cfg(windows)]
    whole(std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?, bytes)?;
    Ok(offset)
}

pub(super) fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset);
    #[cfg(windows)]
    return whole(std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?, bytes);
}

#[cfg(windows)]
fn whole(count: usize, bytes: &[u8]) -> io::Result<()> {
    if count == bytes.len() { Ok(()) } else { Err(io::Error::other("it is cut short")) }
}
