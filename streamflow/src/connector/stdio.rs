//! The standard streams of the process.

use super::Place;
use super::input::{Input, Stream};
use super::place::{Named, Outlet, Output};
use crate::sink::JobInfo;
use std::io::{self, Write};

/// Standard input. Each line is delivered as it arrives, and the source counts as bounded.
///
/// ```
/// let lines = streamflow::connector::stdin().lines();
/// ```
pub fn stdin() -> Place<Stdin> {
    Place(Stdin)
}

/// Standard output. Other output of the process can come between records, but never inside one.
///
/// ```
/// let lines = streamflow::connector::stdout().lines();
/// ```
pub fn stdout() -> Place<Stdout> {
    Place(Stdout)
}

/// The place that [`stdin`] names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stdin;

/// The place that [`stdout`] names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stdout;

impl Named for Stdin {
    fn name(&self) -> String {
        "standard input".to_owned()
    }
}

impl Input for Stdin {
    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        job.claims.read_file("/dev/stdin".as_ref());
        Ok(Stream::Live(Box::new(|| Ok(Box::new(io::stdin())))))
    }

    #[cfg(feature = "cluster")]
    fn strays(&self) -> crate::source::Status {
        super::sharing::strays_on_stdin()
    }
}

impl Named for Stdout {
    fn name(&self) -> String {
        "standard output".to_owned()
    }
}

impl Output for Stdout {
    fn is_pipe(&self) -> bool {
        true
    }

    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        job.claims.check_input("/dev/stdout".as_ref())?;
        Ok(Box::new(io::stdout()))
    }
}

impl Outlet for io::Stdout {
    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        // This holds the lock throughout, which keeps records whole.
        self.write_all(records)?;
        self.flush()
    }
}
