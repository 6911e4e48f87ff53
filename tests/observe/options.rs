//! Options come from flags and files, and keep out of the way of the user's own.

use crate::{assert_mentions, is_the_child, run_alone};
use clap::{CommandFactory, Parser};
use std::num::NonZero;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind, JobOptions};

/// Their own words.
#[derive(Parser, Debug)]
struct Tool {
    #[command(flatten)]
    job: JobOptions,
    /// A positional argument that is named like an option.
    parallelism: Option<String>,
    #[arg(long)]
    status: Option<String>,
}

fn parse(flags: &[&str]) -> Result<Tool, clap::Error> {
    Tool::try_parse_from(["tool"].iter().chain(flags))
}

fn with_file<R>(text: impl AsRef<[u8]>, read: impl FnOnce(&str) -> R) -> R {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.toml");
    std::fs::write(&path, text).unwrap();
    read(path.to_str().unwrap())
}

fn load(text: impl AsRef<[u8]>) -> Result<JobOptions, Error> {
    with_file(text, |path| JobOptions::from_file(path))
}

#[test]
fn flags_override_the_file_only_where_they_are_given() {
    let file = "parallelism = 3\nprogress-bar = true\nstatus-page = 9464\n";
    let with = |flag| with_file(file, |path| parse(&[flag, "--config", path])).unwrap().job;
    let fields = |job: JobOptions| (job.parallelism.unwrap().get(), job.progress_bar, job.status_page);
    assert_eq!(fields(with("--parallelism=5")), (5, Some(true), Some(9464.into())));
    assert_eq!(fields(with("--progress-bar=false")), (3, Some(false), Some(9464.into())));
    assert_eq!(fields(with("--status-page=127.0.0.1:1")), (3, Some(true), Some(1.into())));
    assert_eq!(parse(&[]).unwrap().job, JobOptions::default());
}

#[test]
fn options_override_the_code_only_where_they_are_set() {
    let run = |threads, flags: &[&str]| {
        pipeline! { source(0..3).collect() }.parallelism(threads).options(&parse(flags).unwrap().job).run()
    };
    assert_eq!(run(0, &["--parallelism", "2"]).unwrap(), [0, 1, 2]);
    assert_mentions(run(0, &["--progress-bar=false"]).unwrap_err(), &["parallelism", "not 0"]);
    assert_mentions(run(1, &["--parallelism", "5000"]).unwrap_err(), &["parallelism", "not 5000"]);
}

#[test]
fn updating_keeps_the_options_that_no_flag_sets() {
    let mut tool = parse(&["--parallelism=2", "--progress-bar"]).unwrap();
    tool.update_from(["tool", "--parallelism=4"]);
    assert_eq!((tool.job.parallelism, tool.job.progress_bar), (NonZero::new(4), Some(true)));
}

#[test]
fn a_mistake_is_named_by_file_line_and_key_however_the_file_was_saved() {
    let mistakes: [(&str, &[&str]); 9] = [
        ("paralelism = 2", &["key `paralelism`", "unknown field", "`parallelism`"]),
        ("parallelism = 0", &["key `parallelism`", "from 1 to 1024, not 0"]),
        ("parallelism = 5000", &["key `parallelism`", "from 1 to 1024, not 5000"]),
        ("parallelism = 'two'", &["key `parallelism`", "two"]),
        ("parallelism = two", &["`parallelism = two`"]),
        ("progress-bar = false", &["progress-bar", "duplicate"]),
        ("[job]", &["key `job`", "unknown field"]),
        ("status-page = 70000", &["key `status-page`", "65535"]),
        ("status-page = '0.0.0.0:80'", &["key `status-page`", "`public:0.0.0.0:80`"]),
    ];
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        assert_eq!(load(format!("{start}parallelism = 2{end}")).unwrap().parallelism, NonZero::new(2));
        for (line, parts) in mistakes {
            let error = load(format!("{start}progress-bar = true{end}# größe{end}{line}{end}")).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Setup);
            assert_mentions(&error, &["job.toml, line 3, "]);
            assert_mentions(&error, parts);
        }
    }
}

#[test]
fn a_bad_file_or_flag_is_a_usage_error() {
    let error = with_file("threads = 2", |path| parse(&["--config", path])).unwrap_err();
    assert_mentions(error, &["job.toml, line 1, key `threads`"]);
    assert_mentions(parse(&["--config", "missing.toml"]).unwrap_err(), &["cannot read missing.toml"]);
    assert_mentions(load(b"\xff\xfep\0").unwrap_err(), &["job.toml", "UTF-8"]);
    assert_mentions(parse(&["--parallelism=0"]).unwrap_err(), &["--parallelism"]);
    assert_mentions(parse(&["--status-page=0.0.0.0:1"]).unwrap_err(), &["--status-page", "not a loopback"]);
}

#[test]
fn options_can_be_a_table_of_the_users_file() {
    #[derive(serde::Deserialize, Debug)]
    struct Theirs {
        job: JobOptions,
    }
    let theirs: Theirs = toml::from_str("input = 'a'\n[job]\nparallelism = 2").unwrap();
    assert_eq!(theirs.job.parallelism, NonZero::new(2));
    assert_mentions(toml::from_str::<Theirs>("[job]\nthreads = 2").unwrap_err(), &["line 2", "`threads`"]);
}

#[test]
fn nothing_leaks_into_the_users_command() {
    #[derive(Parser)]
    struct Undocumented {
        #[command(flatten)]
        job: JobOptions,
    }
    let bare = Undocumented::command();
    assert_eq!((bare.get_about(), bare.get_long_about()), (None, None));
    assert!(bare.get_groups().all(|group| group.get_id() == "Undocumented"));

    let help = Tool::command().render_long_help().to_string();
    let (theirs, ours) = help.split_once("Job options:").unwrap();
    assert!(theirs.starts_with("Their own words\n\nUsage") && theirs.contains("--status <STATUS>"), "{help}");
    assert_mentions(ours, &["--config <FILE>", "--parallelism <THREADS>", "--progress-bar", "--status-page"]);

    let tool = parse(&["--progress-bar", "high", "--status", "paid"]).unwrap();
    assert_eq!((tool.parallelism.unwrap(), tool.status.unwrap()), ("high".into(), "paid".into()));
    assert_eq!((tool.job.parallelism, tool.job.progress_bar), (None, Some(true)));
}

#[test]
fn a_flag_that_the_user_has_taken_gets_a_prefix() {
    #[derive(Parser)]
    struct WithConfig {
        #[arg(long)]
        config: String,
        #[command(flatten)]
        job: JobOptions,
    }
    let parse = |path: &str| WithConfig::parse_from(["tool", "--config", "theirs", "--job-config", path]);
    let tool = with_file("parallelism = 2", parse);
    assert_eq!((tool.config.as_str(), tool.job.parallelism), ("theirs", NonZero::new(2)));
}

#[test]
fn a_status_page_on_any_port_says_which() {
    if is_the_child() {
        let options = parse(&["--status-page", "0"]).unwrap().job;
        return pipeline! { source(0..3).discard() }.options(&options).run().unwrap();
    }
    let said = run_alone("options::a_status_page_on_any_port_says_which");
    let port = said.strip_prefix("status page: http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/\n"));
    assert!(port.is_some_and(|port| port.parse::<NonZero<u16>>().is_ok()), "{said}");
}
