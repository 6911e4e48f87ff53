//! Why a value could not be written or read, and where in the value that was.

use crate::{Error, ErrorKind};
use std::fmt::{self, Display};

/// A longer path is cut short in a message.
const STEPS_SHOWN: usize = 16;

/// One pointer wide, since every call of a serializer returns it.
#[derive(Debug)]
pub(super) struct Mismatch(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    /// Innermost first. It is gathered on the way out, so that success pays nothing for it.
    path: Vec<String>,
}

impl Mismatch {
    #[cold]
    pub(super) fn new(message: impl Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), path: Vec::new() }))
    }

    #[cold]
    pub(super) fn damaged(how: &str) -> Self {
        Self::new(format_args!("the stored value is damaged: {how}"))
    }

    /// Blames a field, a variant or the key of a map.
    #[cold]
    pub(super) fn under(mut self, name: impl Display) -> Self {
        self.0.path.push(format!(".{name}"));
        self
    }

    #[cold]
    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.0.path.push(format!("[{index}]"));
        self
    }

    #[cold]
    pub(super) fn into_error(self) -> Error {
        Error::of(ErrorKind::Checkpoint, self)
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, path } = &*self.0;
        if path.is_empty() {
            return f.write_str(message);
        }
        let shown: String = path.iter().rev().take(STEPS_SHOWN).map(String::as_str).collect();
        let more = if path.len() > STEPS_SHOWN { "..." } else { "" };
        write!(f, "at `{}{more}`: {message}", shown.strip_prefix('.').unwrap_or(&shown))
    }
}

impl std::error::Error for Mismatch {}

impl serde::ser::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}
