//! Runs the recorded cases, and compares each output with Flink's. `README.md` has the format.

/// Runs a pipeline in which each name is a timed stream of `Event`s, and names its outputs.
macro_rules! job {
    ($run:ident, [$($output:ident),+], |$($input:ident),+| { $($body:tt)* }) => {{
        let [$($input),+, ..] = &$run.case.inputs;
        let job = |life: &crate::common::lives::Life| pipeline! {
            $(let $input = source(life.source($input))
                .event_time(|event| event.time)
                .watermark($run.millis("delay"), Late::Drop)
                .max_ahead(millis(i64::MAX));)+
            $($body)*
        };
        #[allow(unused_parens, reason = "one output is not a tuple")]
        let ($($output),+) = $run.way.run(job)?;
        Ok([$((stringify!($output).to_owned(), $output)),+].into())
    }};
}

mod case;
#[path = "../common/mod.rs"]
mod common;
mod row;
mod state;
mod two_inputs;
mod windows;

use case::{Case, Outcome, Run, Way};
use common::Schedule;
use std::io::Write;
use std::path::{Path, PathBuf};
use streamflow::ErrorKind;

fn job_named(name: &str) -> Option<fn(Run<'_>) -> Outcome> {
    macro_rules! find {
        ($($module:ident: $($job:ident)+;)+) => {
            match name {
                $($(stringify!($job) => Some($module::$job),)+)+
                _ => None,
            }
        };
    }
    find! {
        state: rolling_aggregates rolling_reduce process_state process_timers process_timeout;
        windows: tumbling_process tumbling_reduce tumbling_aggregates sliding_apply sliding_average
            session_process session_dynamic_gap tumbling_lateness sliding_lateness session_lateness
            tumbling_triggers continuous_trigger chained_windows window_all count_tumbling count_sliding
            global_count_trigger global_count_evictor global_time_evictor;
        two_inputs: union window_join co_group interval_join connect_co_process broadcast_state;
    }
}

fn check(case: &Case, ways: &[Way]) -> Result<(), String> {
    let job = job_named(&case.job).ok_or("there is no such job")?;
    ways.iter().try_for_each(|&way| {
        let verdict = match (job(Run { case, way }), case.sum_wraps()) {
            (Ok(outputs), false) => case.compare(outputs),
            (Ok(_), true) => Err("the sum wraps, but the job succeeded".to_owned()),
            (Err(error), true) if error.kind() == ErrorKind::Overflow => Ok(()),
            (Err(error), _) => Err(error.to_string()),
        };
        verdict.map_err(|problem| format!("{way:?}: {problem}"))
    })
}

#[test]
fn every_case_gives_flinks_answer() {
    check_all(&Vec::from_iter(Schedule::all(&[1, 2, 5], &[1, 2, 7, 1000]).into_iter().map(Way::Whole)));
}

#[test]
fn every_case_gives_it_with_a_checkpoint_and_a_restart_after_every_record() {
    check_all(&[Way::Lives { records: 1 }, Way::Lives { records: 7 }]);
}

fn check_all(ways: &[Way]) {
    let recorded = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/flink/cases");
    let folder = std::env::var_os("FLINK_CASES").map_or_else(recorded, PathBuf::from);
    let cases = case::load(&folder);
    assert!(!cases.is_empty(), "{} has no cases", folder.display());
    let failures: Vec<_> = (cases.iter())
        .filter_map(|case| Some(format!("{}/{}: {}", case.job, case.name, check(case, ways).err()?)))
        .collect();
    // The test harness captures `eprintln!`, but not the stream itself.
    let (ran, ways, failed) = (cases.len(), ways.len(), failures.len());
    let summary = format!("{ran} Flink cases ran, in {ways} ways each; {failed} failed\n");
    std::io::stderr().write_all(summary.as_bytes()).unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn an_unknown_job_or_another_answer_fails() {
    let verdict = |job: &str, id: i64| {
        let line = format!(
            r#"{{"name":"n","job":"{job}","compare":"ordered","params":{{"delay":0,"count":1}},
                "input":[[1,"a",5,7]],"expected":{{"main":[[{},"a",{id},5,7]]}}}}"#,
            i64::MAX
        );
        check(&serde_json::from_str(&line).unwrap(), &[Way::Whole(Schedule::DEFAULT)])
    };
    assert_eq!(verdict("count_tumbling", 1), Ok(()));
    assert!(verdict("count_tumbling", 2).is_err());
    assert_eq!(verdict("count_stumbling", 1), Err("there is no such job".to_owned()));
}
