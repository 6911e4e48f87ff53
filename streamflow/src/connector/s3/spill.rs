//! Holds what is too little for a part, for any number of objects, in one file that dies with the process.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

pub(super) const PAGE_SIZE: usize = 4 << 10;

/// Where a page starts in the file.
pub(super) type Page = u64;

#[derive(Default)]
pub(super) struct Spill {
    file: Option<File>,
    length: u64,
    free: Vec<Page>,
}

impl Spill {
    /// Moves the whole pages at the start of `bytes` to the end of `pages`.
    pub(super) fn take_in(&mut self, bytes: &mut Vec<u8>, pages: &mut Vec<Page>) -> io::Result<()> {
        let (whole, rest) = bytes.as_chunks::<PAGE_SIZE>();
        for content in whole {
            let page = self.free.pop().unwrap_or(self.length);
            self.length = self.length.max(page + PAGE_SIZE as u64);
            self.at(page).and_then(|file| file.write_all(content)).map_err(cannot_keep)?;
            pages.push(page);
        }
        *bytes = rest.to_vec();
        Ok(())
    }

    pub(super) fn read(&mut self, pages: &[Page]) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; pages.len() * PAGE_SIZE];
        for (&page, content) in pages.iter().zip(bytes.chunks_mut(PAGE_SIZE)) {
            self.at(page).and_then(|file| file.read_exact(content)).map_err(cannot_keep)?;
        }
        Ok(bytes)
    }

    pub(super) fn release(&mut self, pages: &mut Vec<Page>) {
        self.free.append(pages);
    }

    fn at(&mut self, page: Page) -> io::Result<&mut File> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(page)).map(|_| file)
    }
}

fn cannot_keep(cause: io::Error) -> io::Error {
    io::Error::other(format!("cannot keep unsent output in {}: {cause}", std::env::temp_dir().display()))
}
