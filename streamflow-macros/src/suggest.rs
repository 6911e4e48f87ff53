//! What to write in place of a step that does not exist.

use crate::steps::{self, STEPS, Shape};

/// Names from Flink and from iterators, in lower case and without underscores.
const OTHER_NAMES: &[(&[&str], &str)] = &[
    (&["addsink", "sinkto", "writeastext", "writeascsv", "write"], "`.sink(..)`"),
    (&["groupby", "partitionby"], "`.key_by(|record| key)`"),
    (&["assigntimestampsandwatermarks"], "`.event_time(|record| time).watermark(delay, Late::Fail)`"),
    (&["timewindow"], "`.window(tumbling(size))`"),
    (&["timewindowall"], "`.window_all(tumbling(size))`"),
    (&["countwindow"], "`.window(count_window(n))`"),
    (&["countwindowall"], "`.window_all(count_window(n))`"),
    (&["sideoutputlatedata"], "`.with_late()`, and name both streams: `let (results, late) = ..;`"),
    (&["getsideoutput"], "a tuple pattern: `let (main, side) = stream.process(..);`"),
    (&["executeandcollect", "collectasync"], "`.collect()`"),
    (&["where", "equalto"], "`.key_by(|record| key)` on both streams, before the join"),
    (&["between"], "`.interval_join(stream, lower, upper, |left, right| result)`"),
    (&["split", "select"], "`.partition(|record| condition)`"),
    (&["merge", "chain"], "`.union(stream)`"),
    (&["avg", "average"], "`.mean(|record| value)`"),
    (&["unique", "dedup"], "`.distinct()`, after `.key_by(..)`"),
    (&["scan"], "`.map_with_state(initial, |state, record| result)`"),
    (&["uid"], "`.name(\"name\")`"),
    (&["shuffle", "rescale"], "`.rebalance()`"),
    (&["asqueryablestate"], "`.queryable(handle)`, after a step with state"),
    (&["orderedwait", "unorderedwait", "then"], "`.map_async(|record| future)`"),
    (&["closewith"], "`.iterate(|stream| (feedback, output))`"),
    (&["flatten"], "`.flat_map(|items| items)`"),
    (
        &["take", "limit"],
        "`source(iter(items.take(n)))`, or `.at_end().top(n, |record| value)` for the greatest",
    ),
    (&["skip"], "`source(iter(items.skip(n)))`, or `.filter(|record| condition)`"),
    (
        &["takewhile", "skipwhile"],
        "it on the iterator in `source(iter(..))`, or write `.filter(|record| condition)`",
    ),
    (
        &["enumerate", "zipwithindex"],
        "`.map_with_state(0, |seen, record| { *seen += 1; (*seen - 1, record) })`",
    ),
    (
        &["sort", "sorted", "sortby", "sortbykey", "orderby"],
        "`.at_end().top(n, |record| value)` for the greatest, or sort what `.collect()` returns",
    ),
    (&["minbykey"], "`.min_by(|record| value)`"),
    (&["maxbykey"], "`.max_by(|record| value)`"),
    (&["zip"], "`.join(stream, |left, right| result)`, after `.key_by(..)` on both"),
    (&["cloned"], "`.map(|record| record.clone())`"),
    (&["copied"], "`.map(|record| *record)`"),
];

pub(crate) const SQL_FEATURE: &str = "turn on streamflow's cargo feature `sql`";

/// Methods of the job, and Flink's names for them.
const JOB_METHODS: &[(&str, &str)] = &[
    ("run", "run()"),
    ("execute", "run()"),
    ("spawn", "spawn()"),
    ("executeasync", "spawn()"),
    ("open", "open()"),
    ("parallelism", "parallelism(n)"),
    ("setparallelism", "parallelism(n)"),
    ("batchsize", "batch_size(n)"),
    ("metrics", "metrics()"),
    ("explain", "explain()"),
    ("checkpoint", "checkpoint(folder, every)"),
    ("enablecheckpointing", "checkpoint(folder, every)"),
];

fn folded(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

pub(crate) fn job_method(name: &str) -> Option<String> {
    let (_, method) = JOB_METHODS.iter().find(|(known, _)| *known == folded(name))?;
    Some(format!("call it on the job, outside the macro: `pipeline! {{ .. }}.{method}`"))
}

pub(crate) fn step(name: &str, shape: Shape) -> String {
    let wanted = folded(name);
    if name == "table" && !cfg!(feature = "sql") {
        return SQL_FEATURE.to_owned();
    }
    if let Some((_, advice)) = OTHER_NAMES.iter().find(|(names, _)| names.contains(&wanted.as_str())) {
        return format!("write {advice}");
    }
    if let Some(advice) = job_method(name) {
        return advice;
    }
    let distances = STEPS.iter().map(|step| (strsim::osa_distance(&wanted, &folded(step.name)), step));
    match distances.min_by_key(|(distance, step)| (*distance, !step.is_on(shape))) {
        Some((distance, step)) if distance <= (wanted.len() / 4).max(1) => format!("write {}", step.usage()),
        _ => format!("the steps that can come here are {}", list(shape)),
    }
}

/// What to give a step that takes a value, and is easily thought to take a closure.
pub(crate) fn in_place_of_a_closure(step: &str) -> Option<&'static str> {
    Some(match step {
        "sink" => "write `.for_each(|record| ..)`, or give it a sink such as `file(path).csv()`",
        "aggregate" => "write `.fold(initial, |state, record| state)`, or give it your own `Aggregate`",
        "window" | "window_all" => "give it windows, such as `tumbling(size)` or `session_by(|record| gap)`",
        "trigger" => {
            "write `count_trigger(n)`, `continuous_trigger(every)` or `purging(..)`, or implement `Trigger`"
        }
        "evictor" => "write `count_evictor(n)` or `time_evictor(span)`, or implement `Evictor`",
        _ => return None,
    })
}

pub(crate) fn list(shape: Shape) -> String {
    let mut names: Vec<_> =
        steps::STEPS.iter().filter(|step| step.is_on(shape)).map(|step| step.name).collect();
    names.sort_unstable();
    names.dedup();
    format!("`{}`", names.join("`, `"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_flink_spellings_and_typos() {
        assert_eq!(step("keyBy", Shape::Plain), "write `.key_by(|record| key)`");
        assert_eq!(step("addSink", Shape::Plain), "write `.sink(..)`");
        assert_eq!(step("fitler", Shape::Plain), "write `.filter(|record| condition)`");
        assert!(step("sort_by_key", Shape::Plain).contains(".top(n,"));
        assert!(step("frobnicate", Shape::AtEnd).contains("`count`, `fold`"));
    }
}
