//! Which topics are meant.

use crate::Error;
use regex_lite::Regex;

/// Ends the name of the topic in which a sink notes how far it has come.
pub(super) const PROGRESS_SUFFIX: &str = "-streamflow-progress";

/// The second argument of [`kafka`](super::kafka()): a name, an array or `Vec` of names, or [`matching`].
///
/// ```
/// let both = streamflow::connector::kafka("localhost:9092", ["orders", "refunds"]);
/// ```
#[derive(Clone, Debug)]
pub struct Topics(Choice);

#[derive(Clone, Debug)]
enum Choice {
    Names(Vec<String>),
    Pattern(String),
}

/// Every topic whose whole name matches a regular expression, including those created later.
///
/// ```
/// use streamflow::prelude::*;
///
/// let orders = kafka("localhost:9092", kafka::matching("orders-.+")).lines();
/// ```
pub fn matching(pattern: impl Into<String>) -> Topics {
    Topics(Choice::Pattern(pattern.into()))
}

impl<S: Into<String>> From<Vec<S>> for Topics {
    fn from(names: Vec<S>) -> Self {
        let mut names: Vec<_> = names.into_iter().map(Into::into).collect();
        names.sort();
        names.dedup();
        Self(Choice::Names(names))
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for Topics {
    fn from(names: [S; N]) -> Self {
        Vec::from(names).into()
    }
}

macro_rules! from_one_name {
    ($($name:ty),+) => {$(
        impl From<$name> for Topics {
            fn from(name: $name) -> Self {
                [name].into()
            }
        }
    )+};
}

from_one_name!(&str, &String, String);

/// [`Topics`] that have been checked.
pub(super) enum Selection {
    Names(Vec<String>),
    Pattern(Regex),
}

impl Topics {
    pub(super) fn checked(&self) -> Result<Selection, Error> {
        match &self.0 {
            Choice::Names(names) if names.is_empty() => Err(Error::setup("`kafka` needs at least one topic")),
            Choice::Names(names) => {
                names.iter().try_for_each(|name| check_name(name)).map(|()| Selection::Names(names.clone()))
            }
            // Alone first, so that a stray bracket cannot pair up with ours.
            Choice::Pattern(pattern) => (Regex::new(pattern)
                .and_then(|_| Regex::new(&format!("^(?:{pattern})$"))))
            .map(Selection::Pattern)
            .map_err(|cause| Error::setup(format!("{pattern:?} is not a pattern for topics: {cause}"))),
        }
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=249).contains(&name.len()) && name.bytes().all(is_allowed) && !matches!(name, "." | "..") {
        return Ok(());
    }
    Err(Error::setup(format!(
        "{name:?} is not a Kafka topic, whose name is 1 to 249 letters, digits, `.`, `_` and `-`; to read \
         several, give an array of names or `kafka::matching(pattern)`"
    )))
}

/// Kafka's own topics, and those of sinks' progress, match no pattern.
pub(super) fn matches(pattern: &Regex, topic: &str) -> bool {
    !topic.starts_with("__") && !topic.ends_with(PROGRESS_SUFFIX) && pattern.is_match(topic)
}
