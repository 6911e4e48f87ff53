//! Converts text to UTF-8. What is invalid stays invalid, so that it makes its own record bad and no other.

use super::input::Bytes;
use encoding_rs::{Decoder, DecoderResult, Encoding};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

/// No UTF-8 has this byte.
const INVALID: u8 = 0xFF;
const BUFFER_SIZE: usize = 8 << 10;

pub(super) struct Transcoded {
    input: BufReader<Bytes>,
    decoder: Decoder,
    text: Box<[u8]>,
    unread: Range<usize>,
    /// Whether the decoder has given all it can. If not, more input is not waited for.
    is_hungry: bool,
    is_last: bool,
}

impl Transcoded {
    /// A byte-order mark comes out as that of UTF-8.
    pub(super) fn new(input: Bytes, encoding: &'static Encoding) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_SIZE, input),
            decoder: encoding.new_decoder_without_bom_handling(),
            text: vec![0; BUFFER_SIZE + 1].into(),
            unread: 0..0,
            is_hungry: true,
            is_last: false,
        }
    }
}

impl Read for Transcoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.is_hungry {
                if self.is_last {
                    return Ok(0);
                }
                self.is_last = self.input.fill_buf()?.is_empty();
            }
            let (input, room) = (self.input.buffer(), &mut self.text[..BUFFER_SIZE]);
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, room, self.is_last);
            self.input.consume(read);
            self.is_hungry = result == DecoderResult::InputEmpty;
            self.text[written] = INVALID;
            self.unread = 0..written + usize::from(matches!(result, DecoderResult::Malformed(..)));
        }
        let size = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += size;
        Ok(size)
    }
}
