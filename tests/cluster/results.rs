//! A cluster gives the results of one process.

use crate::site::{ALONE, Event, Peer, SHAPES, Shape, Site, csv_rows, events, json_lines, random, sorted};
use serde_json::Value;
use std::collections::HashSet;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use streamflow::cluster::mirrored;
use streamflow::prelude::*;

/// The outputs at the places `in_order` have to be in the same order too.
#[track_caller]
fn assert_same(one: &Value, several: &Value, in_order: &[usize]) {
    for (index, (one, several)) in one.as_array().unwrap().iter().zip(several.as_array().unwrap()).enumerate()
    {
        assert!(!sorted(one).is_empty(), "output {index} is empty");
        assert!(sorted(one) == sorted(several), "output {index} differs");
        assert!(one == several || !in_order.contains(&index), "output {index} is in another order");
    }
}

#[test]
fn word_count() {
    if let Some(peer) = Peer::here() {
        let lines = AtomicU64::new(0);
        let job = pipeline! {
            #![cluster]
            let all = source(file(&peer.case).lines()).inspect(|_| _ = lines.fetch_add(1, Relaxed)).flat_map(words);
            let counts = all.key_by(|word| *word).at_end().count();
            let longest = counts.at_end().max(|(word, _)| word.len());
            (all.key_by(|word| *word).count().collect(), counts.collect(), longest.collect())
        };
        let result = peer.join(job).run();
        return peer.report(result.map(|output| (output, lines.into_inner())));
    }
    let (mut site, mut random) = (Site::new(), random());
    let word =
        |_| format!("{}{}", "é".repeat(random.usize(..10)), [" ", " ", " ", "\n", "\r\n"][random.usize(..5)]);
    let words: Vec<_> = (0..6000).map(word).collect();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(words.concat().as_bytes()).unwrap();
    site.write("book.txt", words.concat());
    site.write("book.txt.gz", packed.finish().unwrap());
    words
        .chunks(1000)
        .enumerate()
        .for_each(|(index, part)| site.write(&format!("books/{index}.txt"), part.concat()));
    for (input, in_order) in [("book.txt", &[0][..]), ("book.txt.gz", &[0]), ("books", &[])] {
        site.case = input.to_owned();
        let one = site.run(ALONE);
        for shape in SHAPES {
            let all: Vec<_> = site.outcomes(shape).into_iter().map(Result::unwrap).collect();
            assert_same(&one[0], &all[0][0], in_order);
            assert!(all[1..].iter().all(|other| other[0] == serde_json::json!([[], [], []])));
            let lines: Vec<_> = all.iter().map(|each| each[1].as_u64().unwrap()).collect();
            assert_eq!(lines.iter().sum::<u64>(), one[1]);
            assert!(shape.1 != Some(37) || !lines.contains(&0), "{input} was not divided: {lines:?}");
        }
    }
}

#[test]
fn windows_and_their_late_records() {
    if let Some(peer) = Peer::here() {
        let job = pipeline! {
            #![cluster]
            let all = source(file("events.jsonl").json::<Event>()).event_time(|e| e.time).watermark(millis(200), Late::Drop);
            let sums = all.key_by(|e| &e.key).window(tumbling(secs(1))).sum(|e| e.value);
            let (visits, late) = all.key_by(|e| &e.key).window(session(millis(100))).with_late().sum(|e| e.value as f64 / 7.0);
            let everyone = all.window_all(sliding(secs(2), secs(1))).count();
            let twice = all.key_by(|e| &e.key).max(value).key_by(|e| e.value % 5).window(tumbling(millis(500))).count();
            (late.collect(), everyone.collect(), sums.collect(), visits.collect(), twice.collect())
        };
        let metrics = job.metrics();
        return peer.report(peer.join(job).run().map(|output| (output, metrics.late_records_dropped())));
    }
    let site = Site::new();
    site.write("events.jsonl", json_lines(&events(&mut random(), 4000, 700)));
    let one = site.run(ALONE);
    for shape in SHAPES {
        let all: Vec<_> = site.outcomes(shape).into_iter().map(Result::unwrap).collect();
        assert_same(&one[0], &all[0][0], &[0, 1]);
        assert_eq!(all.iter().map(|each| each[1].as_u64().unwrap()).sum::<u64>(), one[1]);
        assert!(
            all[0][0][2]
                .as_array()
                .unwrap()
                .is_sorted_by_key(|sum| sum["end"].as_str().map(|end| end.parse::<Timestamp>().unwrap()))
        );
    }
}

#[test]
fn windows_with_more_keys_than_the_cache_holds() {
    if let Some(peer) = Peer::here() {
        let job = pipeline! {
            #![cluster]
            source(0..300_000_u64)
                .map(|n| (n, n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32))
                .event_time(|&(n, random)| n as i64 - (random % 2003 * u64::from(random % 16 == 0)) as i64)
                .watermark(millis(500), Late::Drop)
                .key_by(|(_, random)| random % 7001)
                .window(tumbling(secs(21)))
                .sum(|(n, _)| *n)
                .collect()
        };
        let metrics = job.metrics();
        return peer.report(peer.join(job).run().map(|output| ([output], metrics.late_records_dropped())));
    }
    let site = Site::new();
    let one = site.run(ALONE);
    assert_ne!(one[1], 0);
    let all: Vec<_> = site.outcomes(Shape(&[1, 1], Some(100_000))).into_iter().map(Result::unwrap).collect();
    assert_same(&one[0], &all[0][0], &[]);
    assert_eq!(all.iter().map(|each| each[1].as_u64().unwrap()).sum::<u64>(), one[1]);
}

/// Each new count is deleted under one key of the join and inserted under another, and a sink needs that order.
#[test]
fn sql_changes_come_in_the_order_of_one_process() {
    if let Some(peer) = Peer::here() {
        return peer.run(pipeline! {
            #![cluster]
            let events = source(file("events.jsonl").json::<Event>()).event_time(|e| e.time).watermark(secs(1), Late::Fail);
            let windows = sql("
                SELECT `key`, window_end, COUNT(*) AS n, SUM(`value`) AS total
                FROM TUMBLE(TABLE events, DESCRIPTOR(`time`), INTERVAL '5' SECOND)
                GROUP BY `key`, window_start, window_end");
            let matches = sql("
                SELECT c.`key`, c.n, e.`time`
                FROM (SELECT `key`, COUNT(*) AS n FROM events GROUP BY `key`) AS c JOIN events AS e ON c.n = e.`value`");
            (matches.to_changelog().collect(), windows.collect())
        });
    }
    let site = Site::new();
    site.write("events.jsonl", json_lines(&events(&mut random(), 3000, 500)));
    let one = site.run(ALONE);
    SHAPES.into_iter().for_each(|shape| assert_same(&one, &site.run(shape), &[0]));
}

#[test]
fn joins() {
    if let Some(peer) = Peer::here() {
        return peer.run(pipeline! {
            #![cluster]
            let left = source(file("left.csv").csv::<Event>()).event_time(|e| e.time).watermark(secs(1), Late::Fail);
            let right = source(files("right/*").json::<Event>()).event_time(|e| e.time).watermark(secs(1), Late::Fail);
            let (left, right) = (left.key_by(|e| &e.key), right.key_by(|e| &e.key));
            let near = left.interval_join(right, millis(-300), millis(300), |l, r| (l.time, r.time));
            let together = left.join(right).window(tumbling(secs(1))).apply(|l, r| (l.time, r.time, l.value));
            (near.collect(), together.collect())
        });
    }
    let (site, mut random) = (Site::new(), random());
    site.write("left.csv", csv_rows(&events(&mut random, 3000, 500)));
    for (index, part) in events(&mut random, 3000, 500).chunks(700).enumerate() {
        site.write(&format!("right/{index}.jsonl"), json_lines(part));
    }
    let one = site.run(ALONE);
    SHAPES.into_iter().for_each(|shape| assert_same(&one, &site.run(shape), &[]));
}

#[test]
fn broadcast_and_iteration() {
    if let Some(peer) = Peer::here() {
        let banned: Vec<u64> = (0..500).map(|n| n * 3).collect();
        return peer.run(pipeline! {
            #![cluster]
            let numbers = source(1..2000_u64);
            let rules = source(mirrored(&banned)).map(|n| *n).broadcast(HashSet::new(), |all, n| _ = all.insert(n)).preload();
            let allowed = numbers.key_by(|n| n % 17).connect(rules).process(0, |sum, n, ctx| {
                *sum += n;
                if !ctx.broadcast().contains(&n) {
                    ctx.emit((n, *sum));
                }
            });
            let odd_parts = numbers.rebalance().iterate(|all| all.map(|n| n.div_ceil(2)).partition(|n| n % 2 == 0));
            let reached = source(vec![1_u64, 7]).iterate(|all| {
                let new = all.key_by(|n| *n).distinct();
                (new.flat_map(|n| [n * 2 % 1009, n * 3 % 1009]), new)
            });
            (allowed.collect(), odd_parts.collect(), reached.collect())
        });
    }
    let site = Site::new();
    let one = site.run(ALONE);
    SHAPES.into_iter().for_each(|shape| assert_same(&one, &site.run(shape), &[0, 1, 2]));
}

#[test]
fn bad_records_keep_their_lines() {
    if let Some(peer) = Peer::here() {
        return peer.run(pipeline! {
            #![cluster]
            let (good, bad) = source(file("numbers.jsonl").json::<u32>()).with_errors();
            (good.collect(), bad.collect())
        });
    }
    let site = Site::new();
    site.write(
        "numbers.jsonl",
        (0..9000).map(|n| if n % 97 == 5 { "x\n".into() } else { format!("{n}\n") }).collect::<String>(),
    );
    assert_same(&site.run(ALONE), &site.run(SHAPES[1]), &[0, 1]);
}
