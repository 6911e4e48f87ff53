//! The jobs with two inputs. Their answers hold however the inputs interleave.

use crate::case::{Event, Outcome, Run};
use crate::row::{ids, sorted_ids, stamp};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use streamflow::prelude::*;

fn pair(left: &Event, right: &Event) -> Value {
    json!([left.key, left.id, right.id])
}

pub fn union(run: Run<'_>) -> Outcome {
    let outputs: Outcome = job!(run, [both, itself, windowed], |left, right| {
        let windows = left.union(right, left).key_by(|e| &e.key).window(run.tumbling());
        (
            left.union(right).process((), stamp).collect(),
            left.union(left).process((), stamp).collect(),
            windows.aggregate((count(), sum(|e| e.value))).process((), stamp).collect(),
        )
    });
    let rename = |name: String| if name == "itself" { "self".to_owned() } else { name };
    Ok(outputs?.into_iter().map(|(name, rows)| (rename(name), rows)).collect())
}

pub fn window_join(run: Run<'_>) -> Outcome {
    job!(run, [tumbling, sliding, session], |left, right| {
        let joined = left.key_by(|e| &e.key).join(right.key_by(|e| &e.key));
        (
            joined.window(run.tumbling()).apply(pair).process((), stamp).collect(),
            joined.window(run.sliding()).apply(pair).process((), stamp).collect(),
            joined.window(run.session()).apply(pair).process((), stamp).collect(),
        )
    })
}

pub fn co_group(run: Run<'_>) -> Outcome {
    job!(run, [tumbling, sliding, session], |left, right| {
        let grouped = left.key_by(|e| &e.key).co_group(right.key_by(|e| &e.key));
        let tumbling = grouped
            .window(run.tumbling())
            .apply(|key, _, lefts, rights, out| out.emit(json!([key, ids(lefts), ids(rights)])));
        let sliding = grouped
            .window(run.sliding())
            .apply(|key, _, lefts, rights, out| out.emit(json!([key, ids(lefts), ids(rights)])));
        let session = grouped.window(run.session()).apply(|key, _, lefts, rights, out| {
            out.emit(json!([key, sorted_ids(lefts), sorted_ids(rights)]))
        });
        (
            tumbling.process((), stamp).collect(),
            sliding.process((), stamp).collect(),
            session.process((), stamp).collect(),
        )
    })
}

pub fn interval_join(run: Run<'_>) -> Outcome {
    let bound = |name| match run.number(&format!("{name}_exclusive")) {
        0 => Bound::Included(run.millis(name)),
        _ => Bound::Excluded(run.millis(name)),
    };
    job!(run, [main], |left, right| {
        left.key_by(|e| &e.key)
            .interval_join(right.key_by(|e| &e.key), bound("lower"), bound("upper"), pair)
            .process((), stamp)
            .collect()
    })
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Ledger {
    credits: HashMap<i64, i64>,
    debits: HashMap<i64, i64>,
    balance: i64,
}

pub fn connect_co_process(run: Run<'_>) -> Outcome {
    let grid = run.number("grid");
    let book = |entries: &mut HashMap<i64, i64>, event: Event| {
        let at = event.time.div_euclid(grid) * grid + grid - 1;
        *entries.entry(at).or_default() += event.value;
        at
    };
    job!(run, [main], |left, right| {
        left.key_by(|e| &e.key)
            .connect(right.key_by(|e| &e.key))
            .process(
                Ledger::default(),
                |ledger, credit, ctx| ctx.set_timer(book(&mut ledger.credits, credit)),
                |ledger, debit, ctx| ctx.set_timer(book(&mut ledger.debits, debit)),
            )
            .on_timer(|ledger, time, ctx| {
                let credit = ledger.credits.remove(&time.as_millis());
                let debit = ledger.debits.remove(&time.as_millis());
                ledger.balance += credit.unwrap_or(0) - debit.unwrap_or(0);
                ctx.emit(json!([ctx.key(), credit, debit, ledger.balance]));
            })
            .process((), stamp)
            .collect()
    })
}

pub fn broadcast_state(run: Run<'_>) -> Outcome {
    let span = run.number("span");
    let applies =
        |rule: &Event, e: &Event| (rule.time..rule.time + span).contains(&e.time) && rule.value <= e.value;
    job!(run, [main], |left, right| {
        let rules = right.broadcast(BTreeMap::new(), |rules, rule| _ = rules.insert(rule.id, rule));
        left.key_by(|e| &e.key)
            .connect(rules)
            .process(Vec::new(), |waiting, e, ctx| {
                ctx.set_timer(e.time);
                waiting.push(e);
            })
            .on_timer(|waiting, time, ctx| {
                for e in waiting.extract_if(.., |e| e.time == time.as_millis()) {
                    let rules = ctx.broadcast().values().filter(|rule| applies(rule, &e));
                    ctx.emit(json!([e.key, e.id, Vec::from_iter(rules.map(|rule| rule.id))]));
                }
            })
            .process((), stamp)
            .collect()
    })
}
