//! `queryable`: a key's state, from any thread.

use crate::{SCHEDULES, eventually};
use streamflow::prelude::*;

#[test]
fn a_busy_job_shows_each_key_a_state_that_it_really_had() {
    for schedule in SCHEDULES {
        let totals = queryable::<u64, (u64, u64)>();
        assert_eq!(totals.get(&3).unwrap(), None);
        let job = pipeline!({
            source(0..u64::MAX)
                .key_by(|n| n % 10)
                .aggregate((count(), max(|n| *n)))
                .queryable(&totals)
                .discard()
        });
        let (reader, mut seen) = (totals.clone(), 0);
        let job = schedule.apply(job).spawn().unwrap();
        for _ in 0..20 {
            eventually(|| reader.get(&3).unwrap().is_some_and(|(count, _)| count > seen));
            let (count, highest) = reader.get(&3).unwrap().unwrap();
            assert_eq!(highest, count * 10 - 7);
            seen = count;
        }
        job.stop();
        job.join().unwrap();
        assert_eq!(totals.get(&10).unwrap(), None);
    }
}

#[test]
fn each_kind_of_state_can_be_read() {
    let (sums, means, best, kept) = (queryable(), queryable(), queryable(), queryable());
    let (seen, last) = (queryable(), queryable());
    let long = "a name that is too long to be stored inline";
    let job = pipeline!({
        let scores = source([("ada", 1), (long, 5), ("ada", 4)]).key_by(|score| score.0);
        scores.sum(|score| score.1).queryable(&sums).discard();
        scores.mean(|score| score.1).queryable(&means).discard();
        scores.top(1, |score| score.1).queryable(&best).discard();
        scores.sum(1).queryable(&kept).discard();
        scores.map_with_state(vec![], |seen, score| seen.push(score.1)).queryable(&seen).discard();
        scores
            .key_by(|score| (score.0, score.1 % 2))
            .process(0, |last, score, ctx| {
                *last = score.1;
                ctx.emit(());
            })
            .queryable(&last)
            .discard();
    });
    job.parallelism(3).run().unwrap();
    assert_eq!((sums.get("ada").unwrap(), sums.get(long).unwrap()), (Some(5), Some(5)));
    assert_eq!(means.get("ada").unwrap(), Some(2.5));
    assert_eq!(best.get("ada").unwrap(), Some(vec![("ada", 4)]));
    assert_eq!(kept.get("ada").unwrap(), Some(("ada", 5)));
    assert_eq!(seen.get("ada").unwrap(), Some(vec![1, 4]));
    assert_eq!(last.get(&("ada".to_owned(), 0)).unwrap(), Some(4));
}

#[test]
fn state_that_has_expired_is_gone() {
    let counts = queryable();
    let job = pipeline! { source(input::<u8>()).key_by(|n| *n).count().state_ttl(secs(5)).queryable(&counts).discard() };
    let mut job = job.manual_clock(Timestamp::from_millis(0)).open().unwrap();
    job.push(1).unwrap();
    job.advance_clock(secs(4)).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| counts.get(&1)).join().unwrap()).unwrap(), Some(1));
    job.advance_clock(secs(2)).unwrap();
    assert_eq!((counts.get(&1).unwrap(), job.live_keys()), (None, 0));
}
