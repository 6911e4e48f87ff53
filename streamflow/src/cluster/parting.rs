//! A failure as it passes between processes. It keeps its kind, so that all of them restart or none does.

use super::channel::MAX_PAYLOAD;
use crate::error::{ClosedPipe, Error, ErrorKind};
use std::fmt;

const KINDS: [ErrorKind; 10] = {
    use ErrorKind::*;
    [Other, Setup, Io, BadRecord, Late, Overflow, Panic, Timeout, Checkpoint, Cancelled]
};
const CLOSED_PIPE: u8 = u8::MAX;

/// A failure that already names its process.
#[derive(Debug)]
struct Elsewhere(String);

impl fmt::Display for Elsewhere {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Elsewhere {}

pub(super) fn elsewhere(kind: ErrorKind, message: String) -> Error {
    Error::of(kind, Elsewhere(message))
}

/// What the process called `name` tells its peers of `error`.
pub(super) fn encode(error: &Error, name: &str) -> Vec<u8> {
    let kind = KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0) as u8;
    let (kind, text) = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ClosedPipe(pipe)), _) => (CLOSED_PIPE, pipe.clone()),
        (_, Some(Elsewhere(message))) => (kind, message.clone()),
        _ => (kind, format!("{name} has stopped: {error}")),
    };
    [kind].into_iter().chain(text.bytes()).take(MAX_PAYLOAD).collect()
}

pub(super) fn decode(bytes: &[u8]) -> Error {
    let (&kind, text) = bytes.split_first().unwrap_or((&0, &[]));
    let text = String::from_utf8_lossy(text).into_owned();
    match KINDS.get(usize::from(kind)) {
        Some(&kind) => elsewhere(kind, text),
        None => Error::new(ClosedPipe(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_that_is_passed_on_keeps_its_kind_and_its_first_name() {
        let heard = decode(&encode(&Error::of(ErrorKind::Late, "too late"), "process 1"));
        let passed_on = decode(&encode(&heard, "process 2"));
        assert_eq!(
            (passed_on.kind(), &*passed_on.to_string()),
            (ErrorKind::Late, "process 1 has stopped: too late")
        );
    }
}
