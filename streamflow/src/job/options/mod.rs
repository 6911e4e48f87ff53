//! The settings that are left to whoever runs a job, from flags or a TOML file.
//!
//! An option is one row of the table below, which makes its field, its flag and its key.

mod file;
mod flags;

use super::Job;
use clap::{Arg, ArgMatches, Command, value_parser};
use std::num::NonZero;

/// Each row is help text, any check of a file's value, `"flag and key" field: Type`, what the flag takes, and what
/// the option does.
macro_rules! options {
    ($(
        #[doc = $help:literal]
        $(#[cfg($condition:meta)])?
        $(checked by $check:literal,)?
        $name:literal $field:ident: $type:ty, $takes:expr, |$job:ident, $value:ident| $apply:expr;
    )+) => {
        /// A job's settings, for [`Job::options`]. One that is `None` leaves the job as it is.
        ///
        /// Flattened into a clap command, each is a flag, and `--config FILE` reads those that no flag
        /// sets from a TOML file. A flag that the command already has becomes `--job-NAME`, so flatten
        /// them after your own. They also deserialize, as a table of your own file.
        ///
        /// ```
        /// use clap::Parser;
        /// use streamflow::{JobOptions, prelude::*};
        ///
        /// #[derive(Parser)]
        /// struct Arguments {
        ///     limit: u32,
        ///     #[command(flatten)]
        ///     job: JobOptions,
        /// }
        ///
        /// let Arguments { limit, job } = Arguments::parse_from(["count", "3", "--parallelism", "2"]);
        /// assert_eq!(pipeline! { source(0..limit).collect() }.options(&job).run()?, [0, 1, 2]);
        /// # Ok::<(), streamflow::Error>(())
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table of job options")]
        #[non_exhaustive]
        pub struct JobOptions {$(
            #[doc = $help]
            $(#[cfg($condition)])?
            #[serde(rename = $name, default $(, deserialize_with = $check)?)]
            pub $field: Option<$type>,
        )+}

        impl JobOptions {
            /// These options, with any that are not set taken from `fallback`.
            #[must_use]
            pub fn or(self, fallback: Self) -> Self {
                Self {$( $(#[cfg($condition)])? $field: self.$field.or(fallback.$field), )+}
            }

            pub(super) fn apply<J: Job>(&self, mut job: J) -> J {
                $(
                    $(#[cfg($condition)])?
                    if let Some($value) = self.$field.clone() {
                        let $job = job;
                        job = $apply;
                    }
                )+
                job
            }

            fn add_flags(mut command: Command) -> Command {
                $(
                    $(#[cfg($condition)])?
                    {
                        let flag = flags::flag(&command, concat!("job-", $name), $help);
                        command = command.arg($takes(flag).value_parser(value_parser!($type)));
                    }
                )+
                command
            }

            fn from_flags(matches: &ArgMatches) -> Self {
                Self {$( $(#[cfg($condition)])? $field: matches.get_one(concat!("job-", $name)).cloned(), )+}
            }
        }
    };
}

options! {
    /// Use at most this many threads.
    checked by "file::threads",
    "parallelism" parallelism: NonZero<usize>, value("THREADS"), |job, threads| job.parallelism(threads.get());

    /// Start from this savepoint, unless the job has a checkpoint of its own.
    "start-from" start_from: std::path::PathBuf, value("SAVEPOINT"), |job, savepoint| {
        let mut job = job;
        job.settings_mut().checkpoints.savepoint = Some(savepoint.into());
        job
    };

    /// Show progress on stderr, if that is a terminal.
    #[cfg(feature = "progress")]
    "progress-bar" progress_bar: bool, switch, |job, is_shown| {
        super::with_only(job, crate::metrics::progress::Progress::on_terminal().filter(|_| is_shown))
    };

    /// Serve a status page on this loopback port or address; with 0, choose a port and print it.
    #[cfg(feature = "status")]
    "status-page" status_page: crate::metrics::StatusAddress, value("ADDRESS"), |job, address| {
        super::with_only(job, Some(crate::metrics::status::Publisher::Unbound(address)))
    };
}

fn value(name: &'static str) -> impl Fn(Arg) -> Arg {
    move |flag| flag.value_name(name)
}

/// `--flag` turns it on, and `--flag=false` turns off what a file or the code turned on.
#[cfg(feature = "progress")]
fn switch(flag: Arg) -> Arg {
    flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
}
