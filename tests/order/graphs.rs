//! Chains, forks, unions and combiners, with no event time.

use crate::model::{groups, rolling_sums};
use crate::{agreed, assert_modelled, inputs};
use std::cell::RefCell;
use streamflow::prelude::*;

#[test]
fn stateless_steps_match_an_iterator() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(&events[..])
                    .filter(|e| e.value % 5 != 0)
                    .flat_map(|e| (0..e.value % 4).map(move |copy| (e.id, copy)))
                    .filter_map(|(id, copy)| id.checked_sub(copy as usize))
                    .flat_map(|n, out| (0..n % 3).for_each(|_| out.emit(n)))
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let model = (events.iter().filter(|e| e.value % 5 != 0))
            .flat_map(|e| (0..e.value % 4).filter_map(|copy| e.id.checked_sub(copy as usize)))
            .flat_map(|n| vec![n; n % 3]);
        assert_modelled(output, model.collect());
    }
}

#[test]
fn a_union_of_forks_takes_each_record_down_the_branches_in_turn() {
    for events in inputs() {
        let (doubled, mixed) = agreed(|schedule| {
            let job = pipeline!({
                let values = source(&events[..]).map(|e| e.value);
                let doubled = source(&events[..]).map(|e| (e.key, e.value));
                let (even, odd) = values.partition(|value| value % 2 == 0);
                let mixed = even.map(|value| value / 2).union(odd, values.map(|value| -value));
                (doubled.union(doubled).key_by(|pair| pair.0).sum(|pair| pair.1).collect(), mixed.collect())
            });
            schedule.run(job).unwrap()
        });
        assert_modelled(doubled, rolling_sums(events.iter().flat_map(|e| [(e.key, e.value); 2])));
        let halved = |value| if value % 2 == 0 { value / 2 } else { value };
        assert_modelled(mixed, events.iter().flat_map(|e| [halved(e.value), -e.value]).collect());
    }
}

#[test]
fn two_key_bys_in_a_row() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(&events[..])
                    .key_by(|e| e.id)
                    .key_by(|e| e.key)
                    .sum(|e| e.value)
                    .key_by(|sum| sum.1 % 5)
                    .sum(|sum| sum.1)
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let first = rolling_sums(events.iter().map(|e| (e.key, e.value)));
        assert_modelled(output, rolling_sums(first.into_iter().map(|(_, sum)| (sum % 5, sum))));
    }
}

#[test]
fn forks_rejoin_after_none_one_and_two_keyed_steps() {
    for events in inputs() {
        let (rejoined, summed) = agreed(|schedule| {
            let job = pipeline!({
                let plain = source(&events[..]).map(|e| (e.key, e.value));
                let once = plain.key_by(|pair| pair.0).sum(|pair| pair.1);
                let twice = once.key_by(|pair| pair.0 % 3).sum(|pair| pair.1);
                let all = plain.union(once, twice);
                (all.collect(), all.key_by(|pair| pair.0 % 2).sum(|pair| pair.1).collect())
            });
            schedule.run(job).unwrap()
        });
        let plain: Vec<_> = events.iter().map(|e| (e.key, e.value)).collect();
        let once = rolling_sums(plain.clone());
        let twice = rolling_sums(once.iter().map(|&(key, sum)| (key % 3, sum)));
        let all: Vec<_> = (0..events.len()).flat_map(|i| [twice[i], once[i], plain[i]]).collect();
        assert_modelled(summed, rolling_sums(all.iter().map(|&(key, sum)| (key % 2, sum))));
        assert_modelled(rejoined, all);
    }
}

#[test]
fn several_sinks_are_called_in_one_order() {
    for events in inputs() {
        let log = agreed(|schedule| {
            let log = RefCell::new(Vec::new());
            let job = pipeline!({
                let all = source(&events[..]);
                all.for_each(|e| log.borrow_mut().push((e.key, e.value)));
                all.key_by(|e| e.key).sum(|e| e.value).for_each(|sum| log.borrow_mut().push(sum));
                all.for_each(|e| log.borrow_mut().push((e.key, 0)))
            });
            schedule.run(job).unwrap();
            log.into_inner()
        });
        let sums = rolling_sums(events.iter().map(|e| (e.key, e.value)));
        let model = events.iter().zip(sums).flat_map(|(e, sum)| [(e.key, e.value), sum, (e.key, 0)]);
        assert_modelled(log, model.collect());
    }
}

#[test]
fn a_step_with_no_key_between_keyed_ones_sees_every_record_in_order() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                source(&events[..])
                    .key_by(|e| e.key)
                    .distinct()
                    .map_with_state(0, |previous, e| (std::mem::replace(previous, e.key) % 4, e.value))
                    .key_by(|pair| pair.0)
                    .sum(|pair| pair.1)
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let firsts: Vec<_> = groups(&events, |e| e.key).into_iter().map(|(_, group)| group[0]).collect();
        let previous = [0].into_iter().chain(firsts.iter().map(|e| e.key % 4));
        assert_modelled(output, rolling_sums(previous.zip(firsts.iter().map(|e| e.value))));
    }
}

#[test]
fn floats_are_added_in_input_order() {
    for events in inputs() {
        let (rolling, by_key, total) = agreed(|schedule| {
            let job = pipeline!({
                let keyed = source(&events[..]).key_by(|e| e.key);
                let by_key = keyed.at_end().sum(|e| e.float());
                (
                    keyed.sum(|e| e.float()).collect(),
                    by_key.collect(),
                    keyed.map(|e| e.float()).at_end().sum(|x| *x).collect(),
                )
            });
            schedule.run(job).unwrap()
        });
        assert_modelled(rolling, rolling_sums(events.iter().map(|e| (e.key, e.float()))));
        let sums = groups(&events, |e| e.key).into_iter();
        assert_modelled(by_key, sums.map(|(key, all)| (key, all.iter().map(|e| e.float()).sum())).collect());
        assert_modelled(total, vec![events.iter().map(|e| e.float()).sum()]);
    }
}

#[test]
fn combiners_give_keys_in_order_of_first_arrival() {
    for events in inputs() {
        let names: Vec<_> =
            events.iter().map(|e| (format!("{}k", e.key).repeat(e.key as usize % 30), e)).collect();
        let (exact, winners, histogram, total) = agreed(|schedule| {
            let job = pipeline!({
                let named = source(&names[..]).flat_map(|pair| [pair; 2]).key_by(|pair| pair.0.as_str());
                let exact = named.at_end().aggregate((count(), sum(|p| p.1.value), min(|p| p.1.time)));
                let winners = named.map(|p| *p.1).key_by(|e| e.key % 9).at_end().max_by(|e| e.value / 20);
                let histogram = exact.key_by(|row| row.1.0).at_end().count();
                let total = exact.at_end().sum(|row| row.1.1);
                (exact.collect(), winners.map(|w| w.id).collect(), histogram.collect(), total.collect())
            });
            schedule.run(job).unwrap()
        });
        let model: Vec<_> = (groups(&names, |pair| pair.0.clone()).into_iter())
            .map(|(name, all)| {
                let (values, times) = (all.iter().map(|p| 2 * p.1.value), all.iter().map(|p| p.1.time));
                (name, (2 * all.len() as u64, values.sum::<i64>(), times.min().unwrap()))
            })
            .collect();
        let sizes = groups(&model, |row| row.1.0).into_iter();
        assert_modelled(histogram, sizes.map(|(size, all)| (size, all.len() as u64)).collect());
        assert_modelled(total, vec![model.iter().map(|row| row.1.1).sum()]);
        assert_modelled(exact, model);
        let first_best = groups(&events, |e| e.key % 9).into_iter();
        let first_best = first_best.map(|(_, all)| all.iter().min_by_key(|e| -e.value / 20).unwrap().id);
        assert_modelled(winners, first_best.collect());
    }
}

#[test]
fn a_combiner_takes_a_union_of_a_plain_and_a_keyed_branch() {
    for events in inputs() {
        let (by_key, total) = agreed(|schedule| {
            let job = pipeline!({
                let plain = source(&events[..]).map(|e| (e.key, e.value));
                let ended = plain.key_by(|pair| pair.0 + 1000).at_end().sum(|pair| pair.1);
                let all = plain.key_by(|pair| pair.0 + 50).sum(|pair| pair.1).union(plain, ended);
                (all.key_by(|pair| pair.0).at_end().count().collect(), all.at_end().count().collect())
            });
            schedule.run(job).unwrap()
        });
        let keys = events.iter().flat_map(|e| [e.key + 50, e.key]);
        let keys: Vec<_> =
            keys.chain(groups(&events, |e| e.key + 1000).iter().map(|group| group.0)).collect();
        assert_modelled(total, vec![keys.len() as u64]);
        let counts = groups(keys, |key| *key).into_iter().map(|(key, all)| (key, all.len() as u64));
        assert_modelled(by_key, counts.collect());
    }
}

#[test]
fn a_sum_at_the_end_may_pass_through_overflow() {
    let values: Vec<i64> =
        [i64::MAX, -i64::MAX].into_iter().flat_map(|value| [value; 40]).chain([7]).collect();
    let output = agreed(|schedule| {
        let job = pipeline!({
            let values = source(values.clone());
            (values.key_by(|_| 0).at_end().sum(|n| *n).collect(), values.at_end().sum(|n| *n).collect())
        });
        schedule.run(job).unwrap()
    });
    assert_eq!(output, (vec![(0, 7)], vec![7]));
}

#[test]
fn a_stream_joins_its_own_other_half() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                let (left, right) = source(events.clone()).partition(|e| e.value % 4 == 0);
                left.key_by(|e| e.key)
                    .left_join(right.key_by(|e| e.key), |l, r| (l.id, r.map(|r| r.id)))
                    .collect()
            });
            schedule.run(job).unwrap()
        });
        let (lefts, rights): (Vec<&crate::Event>, Vec<_>) = events.iter().partition(|e| e.value % 4 == 0);
        let mut model = Vec::new();
        for left in lefts {
            let partners: Vec<_> = rights.iter().filter(|right| right.key == left.key).collect();
            model.extend(partners.iter().map(|right| (left.id, Some(right.id))));
            model.extend(partners.is_empty().then_some((left.id, None)));
        }
        model.sort_by_key(|&(left, right)| right.map_or(usize::MAX, |right| right.max(left)));
        assert_modelled(output, model);
    }
}

#[test]
fn rules_forked_from_the_records_apply_from_the_next_record_on() {
    for events in inputs() {
        let output = agreed(|schedule| {
            let job = pipeline!({
                let (rules, records) = source(events.clone()).partition(|e| e.value < 0);
                let sums = rules.key_by(|e| e.key).sum(|e| e.value);
                let latest = sums.broadcast(0, |latest, sum| *latest = sum.1);
                let ruled = records.key_by(|e| e.key).connect(latest);
                ruled.process((), |_, e, ctx| ctx.emit((e.id, *ctx.broadcast()))).collect()
            });
            schedule.run(job).unwrap()
        });
        let latest = |id| {
            let rules = events[..id].iter().filter(|e| e.value < 0).map(|e| (e.key, e.value));
            rolling_sums(rules).last().map_or(0, |sum| sum.1)
        };
        assert_modelled(
            output,
            events.iter().filter(|e| e.value >= 0).map(|e| (e.id, latest(e.id))).collect(),
        );
    }
}
