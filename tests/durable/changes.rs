//! Resuming in a program that has changed.

use crate::common::assert_mentions;
use crate::common::lives::{Life, scratch};
use serde::{Deserialize, Serialize};
use std::path::Path;
use streamflow::ErrorKind;
use streamflow::aggregate::ByOrd;
use streamflow::prelude::*;

const NUMBERS: &[i64] = &[1, 2, 3, 4];

/// Runs a chain over the numbers that are left, or only over two of them, and gives what that life emitted.
macro_rules! life {
    ($folder:expr, $records:expr, [$($step:tt)*] $($setting:tt)*) => {{
        let (life, mut seen) = (Life::of($records), Vec::new());
        let job = pipeline! { source(life.source(NUMBERS)) $($step)* .for_each(|result| seen.push(result)) };
        life.run(job.checkpoint($folder, secs(1)) $($setting)*).map(|()| seen)
    }};
}

#[derive(Clone, Serialize, Deserialize)]
struct Before {
    sum: i64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct After {
    note: Option<String>,
    sum: i64,
}

fn halfway() -> tempfile::TempDir {
    let folder = scratch();
    let sums = life!(folder.path(), 2, [.key_by(|_| 0).map_with_state(Before { sum: 0 }, |state, n| {
        state.sum += n;
        state.sum
    }).name("sums")]);
    assert_eq!(sums.unwrap(), [1, 3]);
    folder
}

#[test]
fn new_steps_and_optional_fields_are_harmless() {
    let folder = halfway();
    let sums = life!(folder.path(), 9, [.map(|n| n * 10).key_by(|n| *n).distinct().key_by(|_| 0).map_with_state(After::default(), |state, n| {
        state.sum += n;
        state.sum
    }).name("sums")]);
    assert_eq!(sums.unwrap(), [33, 73]);
}

#[test]
fn a_step_without_a_name_is_found_by_its_place_and_can_be_given_one() {
    let folder = scratch();
    life!(folder.path(), 2, [.key_by(|_| 0).count()]).unwrap();
    assert_eq!(
        life!(folder.path(), 9, [.filter(|_| true).key_by(|_| 0).count().name("counts")]).unwrap(),
        [(0, 3), (0, 4)]
    );
}

#[test]
fn state_of_another_type_is_refused_until_it_is_migrated_or_dropped() {
    macro_rules! texts {
        ($folder:expr, $records:expr, $($setting:tt)*) => {
            life!($folder, $records, [.key_by(|_| 0).map_with_state(String::new(), |text, n| {
                *text += &n.to_string();
                text.clone()
            }).name("sums")] $($setting)*)
        };
    }
    let (migrated, dropped) = (halfway(), halfway());
    let error = texts!(migrated.path(), 9,).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint);
    assert_mentions(
        error,
        &["\"sums\"", "`map_with_state`", ".migrate(\"sums\", 1,", ".drop_state(\"sums\")"],
    );
    // Each setting stays in the program, and acts only once.
    for (records, expected) in [(1, ["3+3", "3"]), (9, ["3+34", "34"])] {
        let text = texts!(migrated.path(), records, .migrate("sums", 2, |sum: i64| format!("{sum}+")).migrate("sums", 1, |old: Before| old.sum));
        assert_eq!(
            [text.unwrap(), texts!(dropped.path(), records, .drop_state("sums")).unwrap()].concat(),
            expected
        );
    }
}

#[test]
fn state_that_no_step_claims_is_refused_until_it_is_dropped() {
    let folder = halfway();
    assert_mentions(
        life!(folder.path(), 9, []).unwrap_err(),
        &["\"sums\"", "no step", ".drop_state(\"sums\")"],
    );
    assert_eq!(life!(folder.path(), 9, [].drop_state("sums")).unwrap(), [3, 4]);
}

#[test]
fn a_source_or_sink_that_is_dropped_starts_anew_once() {
    let folder = scratch();
    let job = |numbers: std::ops::Range<u32>, name: &str| {
        pipeline! { source(numbers).key_by(|_| 0).count().map(|(_, count)| count).sink(file(folder.path().join(name)).lines()) }
            .checkpoint(folder.path().join("checkpoints"), secs(1))
    };
    job(0..2, "first").run().unwrap();
    assert_eq!(job(0..3, "second").run().unwrap_err().kind(), ErrorKind::Checkpoint);
    for _ in 0..2 {
        job(0..3, "second").drop_state("source 1").drop_state("sink 1").run().unwrap();
        assert_eq!(std::fs::read_to_string(folder.path().join("second")).unwrap(), "3\n4\n5\n");
    }
}

#[test]
fn another_window_or_aggregate_is_refused() {
    let folder = scratch();
    macro_rules! windows {
        ($size:expr, $aggregate:ident) => {
            life!(folder.path(), 2, [.event_time(|n| *n).window_all(tumbling(secs($size))).$aggregate(|n| *n)])
        };
    }
    windows!(1, min).unwrap();
    assert_mentions(
        windows!(2, min).unwrap_err(),
        &["windows of 1000 ms", "windows of 2000 ms", ".drop_state(\"state 1\")"],
    );
    assert_mentions(windows!(1, max).unwrap_err(), &["`min in", "`max in"]);
}

#[test]
fn settings_that_state_depends_on_cannot_change() {
    macro_rules! refused {
        ($before:tt, $after:tt, $words:expr) => {
            let folder = scratch();
            life!(folder.path(), 2, $before).unwrap();
            assert_mentions(
                life!(folder.path(), 9, $after).unwrap_err(),
                &[$words, ".drop_state(\"state 1\")"],
            );
        };
    }
    refused!(
        [.event_time(|n| *n).window_all(global()).trigger(count_trigger(5)).count()],
        [.event_time(|n| *n).window_all(global()).trigger(continuous_trigger(millis(1))).count()],
        "under count_trigger"
    );
    refused!(
        [.event_time(|n| *n).window_all(sliding(secs(2), secs(1))).max(|n| ByOrd(*n))],
        [.event_time(|n| *n).window_all(sliding(secs(2), secs(1))).max(|n| *n)],
        "by pane"
    );
    let folders = [scratch(), scratch(), scratch()];
    let [rolling, windowed, late] = folders.each_ref().map(|folder| folder.path());
    let outcomes = [1, 2].map(|n: usize| {
        [
            life!(rolling, 1, [.key_by(|_| 0).top(n, |n| *n)]).map(drop),
            life!(windowed, 1, [.key_by(|_| 0).at_end().aggregate((count(), top(n, |n| *n)))]).map(drop),
            life!(late, 1, [.event_time(|n| *n).window_all(tumbling(secs(1))).allowed_lateness(millis(n as i64)).count()]).map(drop),
        ]
    });
    let [first, second] = outcomes;
    first.into_iter().for_each(Result::unwrap);
    for (outcome, words) in second.into_iter().zip(["(top 1)", "(top 1)", "lateness of 1 ms"]) {
        assert_mentions(outcome.unwrap_err(), &[words]);
    }
}

#[test]
fn a_key_cannot_lose_a_field() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    struct Wide {
        shop: u8,
        till: i64,
    }
    #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    struct Narrow {
        shop: u8,
    }
    let folder = scratch();
    for _ in 0..2 {
        life!(folder.path(), 1, [.key_by(|n| Wide { shop: 0, till: *n }).count()]).unwrap();
    }
    let error = life!(folder.path(), 9, [.key_by(|_| Narrow { shop: 0 }).count()]).unwrap_err();
    assert!(!error.to_string().contains("migrate"), "{error}");
    assert_mentions(error, &["a key", "no longer has", ".drop_state(\"state 1\")"]);
}

#[test]
fn a_new_step_does_not_take_the_state_of_one_like_it() {
    let folder = scratch();
    life!(folder.path(), 2, [.key_by(|_| 0).count()]).unwrap();
    let before = life!(folder.path(), 9, [.key_by(|_| 0).count().name("new").key_by(|_| 0).count()]);
    assert_mentions(before.unwrap_err(), &["\"state 1\"", "could as well be"]);
    let after =
        life!(folder.path(), 9, [.key_by(|_| 0).count().key_by(|(_, count)| *count).count().name("new")]);
    assert_eq!(after.unwrap(), [(3, 1), (4, 1)]);
}

#[test]
fn two_alike_steps_can_be_edited_but_cannot_change_places() {
    let folder = scratch();
    life!(folder.path(), 1, [.key_by(|n| n % 2).distinct().key_by(|n| n % 3).distinct()]).unwrap();
    let swapped = life!(folder.path(), 9, [.key_by(|n| n % 3).distinct().key_by(|n| n % 2).distinct()]);
    assert_mentions(swapped.unwrap_err(), &["had \"state 2\"", "place of \"state 1\""]);
    let edited = life!(folder.path(), 9, [.key_by(|n| n & 1).distinct().key_by(|m| m % 3).distinct()]);
    assert_eq!(edited.unwrap(), [2]);
}

#[test]
fn new_input_is_not_lost_in_a_step_that_has_ended() {
    let folder = scratch();
    let job = |numbers: std::ops::Range<u32>| {
        pipeline! { source(numbers).at_end().count().collect() }.checkpoint(folder.path(), secs(1))
    };
    assert_eq!(job(0..2).run().unwrap(), [2]);
    let error = job(0..5).drop_state("source 1").run().unwrap_err();
    assert_mentions(error, &["input has ended", ".drop_state(\"state 1\")"]);
    for _ in 0..2 {
        assert_eq!(job(0..5).drop_state("source 1").drop_state("state 1").run().unwrap(), [2, 5]);
    }
    let error = job(0..6).drop_state("source 1").drop_state("state 1").run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint);
}

#[test]
fn a_drop_that_stays_in_the_program_does_not_rewind_a_savepoint() {
    let (first, second, numbers) = (scratch(), scratch(), input::<u8>().replayable());
    let job = |folder: &Path| {
        pipeline! { source(numbers).discard() }.checkpoint(folder, secs(1)).drop_state("source 1")
    };
    let mut open = job(first.path()).open().unwrap();
    open.push_all([1, 2]).unwrap();
    let mut open = job(second.path()).start_from(open.savepoint().unwrap()).open().unwrap();
    assert_eq!(open.pushed(numbers).unwrap(), 2);
}

#[test]
fn a_migration_that_cannot_be_right_is_refused() {
    let folder = scratch();
    let job = |name: &str, version| {
        let job = pipeline! { source(0..3).at_end().count().discard() }.checkpoint(folder.path(), secs(1));
        job.migrate(name, version, |count: u64| count).run()
    };
    assert_mentions(job("state 1", 0).unwrap_err(), &["never run"]);
    assert_mentions(job("source 1", 1).unwrap_err(), &["no step with state"]);
    job("state 1", 2).unwrap();
    assert_mentions(job("state 1", 1).unwrap_err(), &["version 2", "newer program"]);
}

#[test]
fn a_sink_or_source_that_cannot_go_on_is_refused() {
    struct Forgetful;
    impl Sink<u8> for Forgetful {
        fn write(&mut self, _: u8) -> Result<(), streamflow::Error> {
            Ok(())
        }
    }
    let (folder, numbers) = (scratch(), input::<u8>().replayable().bounded());
    let (output, checkpoints) = (folder.path().join("output"), folder.path().join("checkpoints"));
    let job = pipeline! { source(numbers).sink(file(&output).lines()) };
    let mut open = job.checkpoint(&checkpoints, secs(1)).open().unwrap();
    open.push(1).and_then(|()| open.checkpoint_now()).unwrap();
    drop(open);
    let job = |numbers| pipeline! { source(numbers).sink(Forgetful) }.checkpoint(&checkpoints, secs(1));
    assert_mentions(job(numbers).open().unwrap_err(), &["`sink`", "unpublished output"]);
    let error = job(input()).accept_lost_input().open().unwrap_err();
    assert_mentions(error, &["`source`", "holds the position"]);
}

/// Its checkpoint was written by the first version of the format, halfway through its input. Neither may change.
fn everything(life: &Life) -> impl Durable<Output = Vec<String>> + use<> {
    let events = Vec::from_iter((0..60).map(|n| crate::Event {
        key: n as u16 % 4,
        time: n * 3 % 7 + n * 2,
        value: n * n % 17,
    }));
    let (ten, thirty) = (millis(10), millis(30));
    pipeline!({
        let keyed = source(life.source(&events))
            .event_time(|e| e.time)
            .watermark(millis(7), Late::Fail)
            .key_by(|e| format!("key {}", e.key));
        let timers = keyed
            .process(0, |sum, e, ctx| {
                *sum += e.value;
                ctx.set_timer(e.time + 25);
            })
            .on_timer(|sum, _, ctx| ctx.emit(format!("{sum}")));
        timers
            .union(
                keyed
                    .aggregate((sum(|e| e.value), mean(|e| e.value), top(2, |e| e.value)))
                    .map(|x| format!("{x:?}")),
                keyed.max_by(value).state_ttl(thirty).map(|x| format!("{x:?}")),
                keyed.window(tumbling(thirty)).sum(|e| e.value).map(|x| format!("{x:?}")),
                keyed.window(sliding(thirty, ten)).max(|e| e.value).map(|x| format!("{x:?}")),
                keyed.window(sliding(thirty, ten)).apply(|_, _, all, out| out.emit(format!("{all:?}"))),
                keyed.window(session(millis(8))).count().map(|x| format!("{x:?}")),
                keyed
                    .window(global())
                    .trigger(count_trigger(3))
                    .evictor(count_evictor(4))
                    .count()
                    .map(|x| format!("{x:?}")),
                keyed.window(sliding_count(5, 2)).sum(|e| e.value).map(|x| format!("{x:?}")),
                keyed.join(keyed).window(tumbling(ten)).apply(|l, r| format!("{l:?} {r:?}")),
                keyed.interval_join(keyed, millis(1), ten, |l, r| format!("{l:?} {r:?}")),
                keyed.left_join(keyed.filter(|e| e.value > 14), |l, r| format!("{l:?} {r:?}")).state_ttl(ten),
                keyed.map(|e| e.value).at_end().sum(|value| *value).map(|x| format!("{x:?}")),
            )
            .collect()
    })
}

/// To store the checkpoint of a new version, run this once with `STORE_CHECKPOINT` set to a new folder.
#[test]
fn every_stored_checkpoint_still_restores() {
    if let Some(folder) = std::env::var_os("STORE_CHECKPOINT") {
        let life = Life::of(31);
        life.run(everything(&life).checkpoint(folder, secs(1))).unwrap();
    }
    let (life, expected) = (Life::of(30), everything(&Life::of(usize::MAX)).run().unwrap());
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/durable/version-1.savepoint");
    let folder = scratch();
    assert_eq!(
        life.run(everything(&life).checkpoint(folder.path(), secs(1)).start_from(stored)).unwrap(),
        expected
    );
}
