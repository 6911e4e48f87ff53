//! The workloads that `bin/sql.rs` also has in SQL.

use rustc_hash::FxHashMap;
use std::num::Wrapping;
use streamflow::prelude::*;
use workloads::{AdEvent, Event, row};
use workloads::{JOIN_WINDOW, SLIDE, SLIDING_WINDOW, VIEW, WATERMARK_DELAY, YSB_WINDOW};

pub type Checksum = Vec<Wrapping<u64>>;

pub fn ysb(events: &[AdEvent], campaigns: FxHashMap<u64, u64>) -> impl Durable<Output = Checksum> {
    pipeline!(move || {
        source(events)
            .filter(|event| event.event_type == VIEW)
            .project(ad_id, time)
            .map(|(ad, time)| (campaigns[&ad], time))
            .event_time(|view| view.1)
            .watermark(millis(WATERMARK_DELAY), Late::Fail)
            .key_by(|view| view.0)
            .window(tumbling(millis(YSB_WINDOW)))
            .count()
            .at_end()
            .sum(|views| Wrapping(row(views.key, views.start.as_millis() as u64, views.value)))
            .collect()
    })
}

pub fn sliding_sums(events: &[Event]) -> impl Job<Output = Checksum> {
    pipeline!({
        source(events)
            .event_time(|event| event.time)
            .watermark(millis(WATERMARK_DELAY), Late::Fail)
            .key_by(|event| event.key)
            .window(sliding(millis(SLIDING_WINDOW), millis(SLIDE)))
            .sum(|event| event.value)
            .at_end()
            .sum(|sum| Wrapping(row(sum.key, sum.start.as_millis() as u64, sum.value)))
            .collect()
    })
}

pub fn window_join(left: &[Event], right: &[Event]) -> impl Job<Output = Checksum> {
    let delay = millis(WATERMARK_DELAY);
    pipeline!({
        let left = source(left).event_time(|e| e.time).watermark(delay, Late::Fail).key_by(|e| e.key);
        let right = source(right).event_time(|e| e.time).watermark(delay, Late::Fail).key_by(|e| e.key);
        left.join(right)
            .window(tumbling(millis(JOIN_WINDOW)))
            .apply(|l, r| row(l.key, l.value, r.value))
            .at_end()
            .sum(|&row| Wrapping(row))
            .collect()
    })
}
