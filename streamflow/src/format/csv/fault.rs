//! Why a row does not fit its type.

use crate::format::json::field_named_in;
use serde::de::{Error, Expected, Unexpected};
use std::fmt;

pub(super) type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: String,
    cell: Option<usize>,
    /// The prefix of the innermost struct that failed.
    prefix: Option<String>,
    /// The address of the text that was refused for being text.
    text: Option<usize>,
}

impl Fault {
    #[cold]
    pub(super) fn in_cell(mut self, index: usize) -> Self {
        self.0.cell.get_or_insert(index);
        self
    }

    #[cold]
    pub(super) fn within(mut self, prefix: &str) -> Self {
        self.0.prefix.get_or_insert_with(|| prefix.to_owned());
        self
    }

    /// The cell that was refused for being text. With `flatten`, serde sets cells aside before it knows their types.
    pub(super) fn unwanted_text(&self, cells: &[&str]) -> Option<usize> {
        cells.iter().position(|cell| Some(cell.as_ptr().addr()) == self.0.text && !cell.is_empty())
    }

    /// A cell that was presented as missing in vain is best described by how its text was refused.
    pub(super) fn or_earlier(self, earlier: Option<Self>) -> Self {
        earlier.filter(|_| self.0.cause.starts_with("invalid type: unit value")).unwrap_or(self)
    }

    /// The cause, and the column at fault.
    #[cold]
    pub(super) fn explain(self, names: &[String]) -> (String, Option<String>) {
        let Details { cause, cell, prefix, .. } = *self.0;
        match (cell, field_named_in(&cause)) {
            (Some(index), _) => (cause, Some(column_name(names, index))),
            (None, Some(field)) => {
                (format!("{cause}; the header has {names:?}"), Some(prefix.unwrap_or_default() + field))
            }
            (None, None) => (cause, None),
        }
    }
}

pub(super) fn column_name(names: &[String], index: usize) -> String {
    names.get(index).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| index.to_string())
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Fault {}

impl Error for Fault {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), cell: None, prefix: None, text: None }))
    }

    #[cold]
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let mut fault = Self::custom(format_args!("invalid type: {found}, expected {expected}"));
        if let Unexpected::Str(text) = found {
            fault.0.text = Some(text.as_ptr().addr());
        }
        fault
    }
}
