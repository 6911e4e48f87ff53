//! Times a workload in SQL against its chain, in turns, and checks that both give one checksum.
//!
//!     cargo run --release --features sql --bin sql -- ysb --threads 1

#[path = "../windows.rs"]
mod windows;

use rustc_hash::FxHashMap;
use std::num::Wrapping;
use std::time::Instant;
use streamflow::prelude::*;
use windows::Checksum;
use workloads::{AdEvent, Args, Event, row};
use workloads::{JOIN_WINDOW, SLIDE, SLIDING_WINDOW, VIEW, WATERMARK_DELAY, YSB_WINDOW};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TURNS: usize = 9;

fn main() {
    let args = Args::parse();
    match args.workload.as_str() {
        "ysb" => {
            let (events, campaigns) = (args.ad_events(), || args.campaigns().collect());
            compare(&args, || windows::ysb(&events, campaigns()), || ysb(&events, campaigns()));
        }
        "sliding" => {
            let events = args.events();
            compare(&args, || windows::sliding_sums(&events), || sliding_sums(&events));
        }
        "window_join" => {
            let (left, right) = args.join_sides();
            compare(&args, || windows::window_join(&left, &right), || window_join(&left, &right));
        }
        _ => args.unsupported(),
    }
}

fn time(job: impl Job<Output = Checksum>, threads: usize) -> (f64, Checksum) {
    let start = Instant::now();
    let checksum = job.parallelism(threads).run().expect("the job runs");
    (start.elapsed().as_secs_f64(), checksum)
}

fn compare<C, S>(args: &Args, chain: impl Fn() -> C, sql: impl Fn() -> S)
where
    C: Job<Output = Checksum>,
    S: Job<Output = Checksum>,
{
    let turns = [(); TURNS].map(|()| [time(chain(), args.threads), time(sql(), args.threads)]);
    assert!(turns.iter().all(|[chain, sql]| chain.1 == sql.1), "the checksums differ");
    let [chain, sql] = [0, 1].map(|way| {
        let mut seconds = turns.each_ref().map(|turn| turn[way].0);
        seconds.sort_by(f64::total_cmp);
        args.records as f64 / seconds[TURNS / 2] / 1e6
    });
    let Args { workload, threads, .. } = args;
    println!(
        "{workload}, {threads} threads: chain {chain:.1}, SQL {sql:.1} million records/s, ratio {:.2}",
        sql / chain
    );
}

/// As in the chain, only the views move the watermark.
fn ysb(events: &[AdEvent], campaigns: FxHashMap<u64, u64>) -> impl Job<Output = Checksum> {
    let campaign_of = move |ad: u64| campaigns[&ad];
    pipeline!(move || {
        let events = source(events);
        let views = sql("SELECT campaign_of(ad_id) AS campaign, `time` FROM events WHERE event_type = :VIEW")
            .event_time(|view| view.time)
            .watermark(millis(WATERMARK_DELAY), Late::Fail);
        sql("SELECT campaign, window_start, COUNT(*) AS views
             FROM TABLE(TUMBLE(TABLE views, DESCRIPTOR(`time`), INTERVAL '10' SECOND))
             GROUP BY campaign, window_start, window_end")
        .at_end()
        .sum(|r| Wrapping(row(r.campaign, r.window_start.as_millis() as u64, r.views as u64)))
        .collect()
    })
}

fn sliding_sums(events: &[Event]) -> impl Job<Output = Checksum> {
    pipeline!({
        let events =
            source(events).event_time(|event| event.time).watermark(millis(WATERMARK_DELAY), Late::Fail);
        sql("SELECT `key`, window_start, SUM(`value`) AS total
             FROM TABLE(HOP(TABLE events, DESCRIPTOR(`time`), INTERVAL '5' SECOND, INTERVAL '1' MINUTE))
             GROUP BY `key`, window_start, window_end")
        .at_end()
        .sum(|r| Wrapping(row(r.key, r.window_start.as_millis() as u64, r.total)))
        .collect()
    })
}

fn window_join(left: &[Event], right: &[Event]) -> impl Job<Output = Checksum> {
    let delay = millis(WATERMARK_DELAY);
    pipeline!({
        let lefts = source(left).event_time(|e| e.time).watermark(delay, Late::Fail);
        let rights = source(right).event_time(|e| e.time).watermark(delay, Late::Fail);
        sql("SELECT l.`key`, l.`value` AS a, r.`value` AS b
             FROM TABLE(TUMBLE(TABLE lefts, DESCRIPTOR(`time`), INTERVAL '2' SECOND)) l
             JOIN TABLE(TUMBLE(TABLE rights, DESCRIPTOR(`time`), INTERVAL '2' SECOND)) r
             ON l.`key` = r.`key` AND l.window_start = r.window_start AND l.window_end = r.window_end")
        .at_end()
        .sum(|pair| Wrapping(row(pair.key, pair.a, pair.b)))
        .collect()
    })
}

const _: () =
    assert!(YSB_WINDOW == 10_000 && SLIDE == 5000 && SLIDING_WINDOW == 60_000 && JOIN_WINDOW == 2000);
