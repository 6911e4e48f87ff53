//! `iterate`: each record reaches its fixed point before time moves on.

use crate::{SCHEDULES, assert_mentions};
use std::collections::{BTreeMap, VecDeque};
use streamflow::prelude::*;

fn collatz(n: u64) -> u64 {
    if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 }
}

#[test]
fn a_loop_without_state_keeps_the_order_of_its_input() {
    let steps = |start| std::iter::successors(Some(start), |&n| (n > 1).then(|| collatz(n))).count() - 1;
    let expected: Vec<_> = (2..500).map(|start| (start, steps(start))).collect();
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(2..500_u64)
                .map(|start| (start, start, 0))
                .iterate(|runs| {
                    runs.map(|(start, n, steps)| (start, collatz(n), steps + 1)).partition(|run| run.1 > 1)
                })
                .project(0, 2)
                .collect()
        });
        assert!(job.explain().contains("fed back from"));
        assert_eq!(schedule.run(job).unwrap(), expected);
    }
}

#[test]
fn records_that_fan_out_go_turn_by_turn_and_may_borrow() {
    let text = String::from("abcd efg");
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(iter(text.split(' ')))
                .key_by(|word| *word)
                .distinct()
                .iterate(|parts| {
                    let halves = parts
                        .filter(|part| part.len() > 1)
                        .flat_map(|part| <[_; 2]>::from(part.split_at(part.len() / 2)));
                    (halves, parts)
                })
                .collect()
        });
        assert_eq!(schedule.run(job).unwrap().join(" "), "abcd ab cd a b c d efg e fg f g");
    }
}

#[test]
fn keyed_state_and_a_join_find_shortest_paths() {
    let mut random = fastrand::Rng::with_seed(8);
    let edges: Vec<(u8, u8)> = (0..150).map(|_| (random.u8(..60), random.u8(..60))).collect();
    let (mut expected, mut frontier) = (BTreeMap::from([(0, 0)]), VecDeque::from([0]));
    while let Some(node) = frontier.pop_front() {
        for &(_, next) in edges.iter().filter(|edge| edge.0 == node) {
            if !expected.contains_key(&next) {
                expected.insert(next, expected[&node] + 1);
                frontier.push_back(next);
            }
        }
    }
    assert!(expected.len() > 20);
    for schedule in SCHEDULES {
        let job = pipeline!({
            let edges = source(edges.clone()).key_by(|edge| edge.0);
            let distances = source([(0_u8, 0_u32)]).iterate(|offers| {
                let better = offers.key_by(|offer| offer.0).process(u32::MAX, |best, offer, ctx| {
                    if offer.1 < *best {
                        *best = offer.1;
                        ctx.emit(offer);
                    }
                });
                (better.key_by(|offer| offer.0).join(edges, |offer, edge| (edge.1, offer.1 + 1)), better)
            });
            distances.key_by(|offer| offer.0).at_end().min(|offer| offer.1).collect()
        });
        assert_eq!(BTreeMap::from_iter(schedule.run(job).unwrap()), expected);
    }
}

#[test]
fn what_is_fed_back_keeps_its_time_and_is_never_late() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            source(0..40_i64)
                .event_time(|time| *time)
                .watermark(secs(0), Late::Fail)
                .map(|_| 3)
                .iterate(|left| (left.filter(|n| *n > 0).map(|n| n - 1), left))
                .window_all(tumbling(millis(10)))
                .count()
                .map(|count| count.value)
                .collect()
        });
        assert_eq!(schedule.run(job).unwrap(), [40; 4]);
    }
}

#[test]
fn timers_feed_back_before_later_steps_see_their_watermark() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            source([0_i64, 100, 200])
                .event_time(|time| *time)
                .watermark(secs(0), Late::Fail)
                .map(|time| (time, 0))
                .iterate(|tries| {
                    let counts = tries.window_all(tumbling(millis(100))).count().map(|count| count.value);
                    let again = tries
                        .key_by(|attempt| attempt.0)
                        .process(0, |tried, attempt, ctx| {
                            *tried = attempt.1;
                            if *tried < 3 {
                                ctx.set_timer(ctx.time() + millis(10));
                            }
                        })
                        .on_timer(|tried, _, ctx| ctx.emit((*ctx.key(), *tried + 1)));
                    (again, counts)
                })
                .collect()
        });
        assert_eq!(schedule.run(job).unwrap(), [4; 3]);
    }
}

#[test]
fn loops_nest() {
    for schedule in SCHEDULES {
        let job = pipeline!({
            source([987_654_u32, 5])
                .iterate(|numbers| {
                    let sums = numbers.map(|n| (n, 0)).iterate(|parts| {
                        parts.map(|(rest, sum)| (rest / 10, sum + rest % 10)).partition(|part| part.0 > 0)
                    });
                    sums.map(|(_, sum)| sum).partition(|sum| *sum > 9)
                })
                .collect()
        });
        assert_eq!(schedule.run(job).unwrap(), [3, 5]);
    }
}

#[test]
fn a_loop_that_does_not_end_is_an_error() {
    for schedule in SCHEDULES {
        let limited = |turns| {
            pipeline!(move || {
                source([1, 5, 2])
                    .iterate(|n| n.map(|n| n - 1).partition(|n| *n > 0))
                    .max_turns(turns)
                    .collect()
            })
        };
        assert_eq!(schedule.run(limited(4)).unwrap(), [0; 3]);
        assert_mentions(schedule.run(limited(3)).unwrap_err(), &["`iterate`", "record 2", "after 3 turns"]);
        let endless = pipeline! { source([1]).iterate(|n| n.partition(|_| true)).discard() };
        assert_mentions(schedule.run(endless).unwrap_err(), &["100000 turns", "max_turns"]);
        let growing =
            pipeline! { source([1]).iterate(|n| (n.flat_map(|n| [n, n]), n)).max_pending(1000).discard() };
        assert_mentions(schedule.run(growing).unwrap_err(), &["more than 1000 records", "max_pending"]);
    }
}
