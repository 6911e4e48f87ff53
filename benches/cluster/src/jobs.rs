//! The jobs of `benches/compare/runner`, with `#![cluster]`. Records of a slice are copied where they cross the network.

use rustc_hash::FxHashMap;
use std::num::Wrapping;
use std::path::Path;
use streamflow::cluster::mirrored;
use streamflow::prelude::*;
use workloads::{
    AdEvent, Event, JOIN_INTERVAL, JSON_WINDOW, Order, Pair, VIEW, WATERMARK_DELAY, YSB_WINDOW, row, text,
};

pub type Checksum = Vec<Wrapping<u64>>;

pub fn wordcount(path: &Path) -> impl Job<Output = Checksum> {
    pipeline!(
        {
            #![cluster]
            source(file(path).lines())
                .flat_map(words)
                .key_by(|word| *word)
                .at_end()
                .count()
                .at_end()
                .sum(|(word, count)| Wrapping(row(text(word), *count, 0)))
                .collect()
        }
    )
}

pub fn json(path: &Path) -> impl Job<Output = Checksum> {
    pipeline!(
        {
            #![cluster]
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
        }
    )
}

pub fn ysb(events: &[AdEvent], campaigns: FxHashMap<u64, u64>) -> impl Job<Output = Checksum> {
    pipeline!(move || {
        #![cluster]
        source(mirrored(events))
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

pub fn rolling(pairs: &[Pair]) -> impl Job<Output = Checksum> {
    pipeline!(
        {
            #![cluster]
            source(mirrored(pairs))
                .map(|pair| (pair.key, pair.value))
                .key_by(|pair| pair.0)
                .sum(|pair| pair.1)
                .at_end()
                .sum(|&(key, sum)| Wrapping(row(key, sum, 0)))
                .collect()
        }
    )
}

pub fn interval_join(left: &[Event], right: &[Event]) -> impl Job<Output = Checksum> {
    let (delay, reach) = (millis(WATERMARK_DELAY), millis(JOIN_INTERVAL));
    pipeline!(
        {
            #![cluster]
            let left = source(mirrored(left))
                .event_time(|e| e.time)
                .watermark(delay, Late::Fail)
                .project(key, value);
            let right = source(mirrored(right))
                .event_time(|e| e.time)
                .watermark(delay, Late::Fail)
                .project(key, value);
            left.key_by(|e| e.0)
                .interval_join(right.key_by(|e| e.0), -reach, reach, |l, r| row(l.0, l.1, r.1))
                .at_end()
                .sum(|&row| Wrapping(row))
                .collect()
        }
    )
}
