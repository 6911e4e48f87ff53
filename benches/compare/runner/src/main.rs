//! The workloads on streamflow, with its public API and default settings.
//!
//! With `BENCH_LIMITS` set, it prints a workload's [`limits`] in place of its speed. With
//! `BENCH_CHECKPOINTS` set to milliseconds, it prints what [`checkpoints`] at that interval cost `ysb` or `json`.

mod checkpoints;
mod limits;
mod windows;

use std::num::Wrapping;
use std::path::Path;
use streamflow::prelude::*;
use windows::{Checksum, sliding_sums, window_join, ysb};
use workloads::{Args, Event, Order, Pair, chain, row, text};
use workloads::{JOIN_INTERVAL, JSON_WINDOW, SESSION_GAP, WATERMARK_DELAY};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let args = Args::parse();
    if let Ok(every) = std::env::var("BENCH_CHECKPOINTS") {
        let every = millis(every.parse().expect("BENCH_CHECKPOINTS is a number"));
        return match args.workload.as_str() {
            "ysb" => {
                let events = args.ad_events();
                checkpoints::report(&args, every, || ysb(&events, args.campaigns().collect()))
            }
            "json" => {
                let path = args.json_file();
                checkpoints::report(&args, every, || json(&path))
            }
            _ => args.unsupported(),
        };
    }
    match args.workload.as_str() {
        "chain" => measure(&args, &args.numbers()[..], chain),
        "wordcount" => measure(&args, args.text_file().as_path(), wordcount),
        "rolling" | "rolling_wide" => measure(&args, &args.pairs()[..], rolling),
        "ysb" => measure(&args, &args.ad_events()[..], |events| ysb(events, args.campaigns().collect())),
        "sliding" => measure(&args, &args.events()[..], sliding_sums),
        "session" => measure(&args, &args.events()[..], sessions),
        "interval_join" => measure(&args, &args.join_sides(), |(left, right)| interval_join(left, right)),
        "window_join" => measure(&args, &args.join_sides(), |(left, right)| window_join(left, right)),
        "json" => measure(&args, args.json_file().as_path(), json),
        _ => args.unsupported(),
    }
}

fn measure<I: limits::Skim, J: Job<Output = Checksum>>(args: &Args, input: I, job: impl FnOnce(I) -> J) {
    if std::env::var_os("BENCH_LIMITS").is_some() {
        return limits::report(args, input, job);
    }
    args.measure("streamflow", || job(input).parallelism(args.threads).run().expect("the job runs")[0].0);
}

fn chain(numbers: &[u64]) -> impl Job<Output = Checksum> {
    pipeline!({
        source(numbers)
            .map(|&x| chain::scramble(x))
            .filter(chain::keep)
            .flat_map(chain::expand)
            .map(chain::finish)
            .at_end()
            .sum(|&x| Wrapping(x))
            .collect()
    })
}

fn wordcount(path: &Path) -> impl Job<Output = Checksum> {
    pipeline!({
        source(file(path).lines())
            .flat_map(words)
            .key_by(|word| *word)
            .at_end()
            .count()
            .at_end()
            .sum(|(word, count)| Wrapping(row(text(word), *count, 0)))
            .collect()
    })
}

fn rolling(pairs: &[Pair]) -> impl Job<Output = Checksum> {
    pipeline!({
        source(pairs)
            .key_by(|pair| pair.key)
            .sum(|pair| pair.value)
            .at_end()
            .sum(|&(key, sum)| Wrapping(row(key, sum, 0)))
            .collect()
    })
}

fn sessions(events: &[Event]) -> impl Job<Output = Checksum> {
    pipeline!({
        source(events)
            .event_time(|event| event.time)
            .watermark(millis(WATERMARK_DELAY), Late::Fail)
            .key_by(|event| event.key)
            .window(session(millis(SESSION_GAP)))
            .count()
            .at_end()
            .sum(|visit| Wrapping(row(visit.key, visit.start.as_millis() as u64, visit.value)))
            .collect()
    })
}

fn interval_join(left: &[Event], right: &[Event]) -> impl Job<Output = Checksum> {
    let (delay, reach) = (millis(WATERMARK_DELAY), millis(JOIN_INTERVAL));
    pipeline!({
        let left = source(left).event_time(|e| e.time).watermark(delay, Late::Fail).key_by(|e| e.key);
        let right = source(right).event_time(|e| e.time).watermark(delay, Late::Fail).key_by(|e| e.key);
        left.interval_join(right, -reach, reach, |l, r| row(l.key, l.value, r.value))
            .at_end()
            .sum(|&row| Wrapping(row))
            .collect()
    })
}

fn json(path: &Path) -> impl Durable<Output = Checksum> {
    pipeline!({
        source(file(path).json::<Order<&str>>())
            .filter(|order| order.status != "cancelled")
            .event_time(|order| order.time)
            .watermark(millis(WATERMARK_DELAY), Late::Fail)
            .key_by(|order| order.customer)
            .window(tumbling(millis(JSON_WINDOW)))
            .sum(|order| order.quantity * order.price_cents)
            .at_end()
            .sum(|total| Wrapping(row(text(&total.key), total.start.as_millis() as u64, total.value)))
            .collect()
    })
}
