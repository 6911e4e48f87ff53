//! [`JobOptions`] from a TOML file.

use super::JobOptions;
use crate::error::{Error, ErrorKind};
use crate::runtime::driver::checked_threads;
use serde::{Deserialize, Deserializer, de};
use std::num::NonZero;
use std::path::Path;

impl JobOptions {
    /// Reads a TOML file whose keys are the names of the flags.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("job.toml");
    /// std::fs::write(&path, "parallelism = 2")?;
    /// let options = streamflow::JobOptions::from_file(&path)?;
    /// assert_eq!(options.parallelism, std::num::NonZero::new(2));
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has an unknown key or a wrong value. The error names the file,
    /// the line and the key.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = path.as_ref().display();
        let text = std::fs::read_to_string(&path)
            .map_err(|cause| Error::of(ErrorKind::Io, format!("cannot read {file}: {cause}")))?;
        parse(&text).map_err(|problem| Error::setup(format!("{file}, {problem}")))
    }
}

fn parse(text: &str) -> Result<JobOptions, String> {
    let line_of = |error: &toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    };
    let document = toml::Deserializer::parse(text).map_err(|error| {
        // Broken syntax has no key yet, so the line stands in for it.
        let line = line_of(&error);
        let written = text.trim_start_matches('\u{feff}').lines().nth(line - 1).unwrap_or_default();
        format!("line {line}, `{}`: {}", written.trim(), error.message())
    })?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        format!("line {}, key `{}`: {}", line_of(error.inner()), error.path(), error.inner().message())
    })
}

/// Refuses a number that a job would, while its line is still known.
pub(super) fn threads<'de, D: Deserializer<'de>>(value: D) -> Result<Option<NonZero<usize>>, D::Error> {
    let threads = Option::deserialize(value)?.map(checked_threads).transpose();
    Ok(threads.map_err(de::Error::custom)?.and_then(NonZero::new))
}
