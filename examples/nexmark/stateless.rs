//! The queries that look at one bid at a time.

use crate::events::{Bid, Event, as_bid, time};
use std::collections::HashMap;
use std::path::Path;
use streamflow::prelude::*;

/// Auction, bidder, price, time and a text.
pub type Row<'a> = (usize, usize, usize, Timestamp, &'a str);

fn row(bid: &Bid) -> Row<'_> {
    (bid.auction, bid.bidder, bid.price, time(bid.date_time), &bid.extra)
}

/// The same with the price in thousandths of a euro, which is exact.
fn row_in_euros(bid: &Bid) -> Row<'_> {
    (bid.auction, bid.bidder, bid.price * 908, time(bid.date_time), &bid.extra)
}

/// Every bid.
pub fn q0<'a>(events: &'a [Event], out: impl Sink<Row<'a>>) -> impl Job<Output = ()> {
    pipeline!(move || { source(events).filter_map(as_bid).map(row).sink(out) })
}

/// Every bid, in euros.
pub fn q1<'a>(events: &'a [Event], out: impl Sink<Row<'a>>) -> impl Job<Output = ()> {
    pipeline!(move || { source(events).filter_map(as_bid).map(row_in_euros).sink(out) })
}

/// The prices bid at every 123rd auction.
pub fn q2(events: &[Event], out: impl Sink<(usize, usize)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .filter(|bid| bid.auction % 123 == 0)
            .project(auction, price)
            .sink(out)
    })
}

/// Every bid, written to a CSV file for its minute, such as `2025-03-14/09-30/bids.csv`.
pub fn q10(events: &[Event], folder: &Path) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .map(|bid| (time(bid.date_time), row(bid)))
            .sink(file(folder.join("bids.csv")).partitioned().time_format("%Y-%m-%d/%H-%M").csv().no_header())
    })
}

const SIDE_INPUT_ROWS: usize = 10_000;

pub fn side_input() -> HashMap<usize, String> {
    (0..SIDE_INPUT_ROWS).map(|key| (key, key.to_string())).collect()
}

/// Every bid, with a text from a table that does not change. Closures borrow, so that needs no `broadcast`.
pub fn q13<'a>(
    events: &'a [Event],
    side_input: &'a HashMap<usize, String>,
    out: impl Sink<Row<'a>>,
) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .filter_map(|bid| {
                let text = side_input.get(&(bid.auction % SIDE_INPUT_ROWS))?;
                Some((bid.auction, bid.bidder, bid.price, time(bid.date_time), text.as_str()))
            })
            .sink(out)
    })
}

/// The bids of between 1 and 50 million euros, each with its part of the day and how often its text has a `c`.
pub fn q14<'a>(events: &'a [Event], out: impl Sink<(Row<'a>, &'a str, usize)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .map(row_in_euros)
            .filter(|&(_, _, price, _, _)| 1_000_000_000 < price && price < 50_000_000_000)
            .map(|row @ (_, _, _, time, text)| {
                let part_of_day = match time.as_millis() / hours(1).as_millis() % 24 {
                    8..=18 => "dayTime",
                    7 | 19 => "otherTime",
                    _ => "nightTime",
                };
                (row, part_of_day, text.bytes().filter(|byte| *byte == b'c').count())
            })
            .sink(out)
    })
}

/// The bids whose channel has an id, each with that id.
pub fn q21<'a>(events: &'a [Event], out: impl Sink<(&'a Bid, &'a str)>) -> impl Job<Output = ()> {
    const KNOWN: [(&str, &str); 4] = [("apple", "0"), ("google", "1"), ("facebook", "2"), ("baidu", "3")];
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .filter_map(|bid| match KNOWN.iter().find(|(name, _)| bid.channel.eq_ignore_ascii_case(name)) {
                Some(&(_, id)) => Some((bid, id)),
                None => Some((bid, bid.url.split('&').find_map(|part| part.strip_prefix("channel_id="))?)),
            })
            .sink(out)
    })
}

/// Every bid, with the first three folders of its URL.
pub fn q22<'a>(
    events: &'a [Event],
    out: impl Sink<(&'a Bid, [Option<&'a str>; 3])>,
) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .map(|bid| {
                let mut folders = bid.url.split('/').skip(3);
                (bid, [folders.next(), folders.next(), folders.next()])
            })
            .sink(out)
    })
}
