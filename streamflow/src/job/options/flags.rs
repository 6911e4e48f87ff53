//! [`JobOptions`] as part of the user's clap command.
//!
//! Deriving `Args` would replace the command's `about` with our doc comment, and add a group.

use super::JobOptions;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};
use std::path::PathBuf;

const CONFIG: &str = "job-config";

/// A flag whose `id` is `job-NAME`, which no derived field can have. It is `--NAME` unless that is taken.
pub(super) fn flag(command: &Command, id: &'static str, help: &'static str) -> Arg {
    let name = id.trim_start_matches("job-");
    let is_taken = command.get_arguments().any(|theirs| {
        theirs.get_long() == Some(name) || theirs.get_all_aliases().is_some_and(|all| all.contains(&name))
    });
    Arg::new(id)
        .long(if is_taken { id } else { name })
        .help(help.trim().trim_end_matches('.'))
        .help_heading("Job options")
}

impl Args for JobOptions {
    fn augment_args(command: Command) -> Command {
        let config = flag(&command, CONFIG, "Read job options from this TOML file; flags override it");
        Self::add_flags(command.arg(config.value_name("FILE").value_parser(value_parser!(PathBuf))))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for JobOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let file = matches.get_one::<PathBuf>(CONFIG).map(Self::from_file).transpose();
        let file = file.map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))?;
        Ok(Self::from_flags(matches).or(file.unwrap_or_default()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?.or(self.clone());
        Ok(())
    }
}
