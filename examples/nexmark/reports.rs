//! The queries that keep a table up to date. Each bid gives its key's new row, which replaces the one before.

use crate::events::{Bid, Event, as_bid};
use std::collections::HashMap;
use streamflow::prelude::*;

/// Days since 1970.
pub type Day = u64;

fn day(bid: &Bid) -> Day {
    bid.date_time / 86_400_000
}

fn minute_of_day(bid: &Bid) -> u64 {
    bid.date_time / 60_000 % 1_440
}

/// Whether a bid is low, middling or high.
fn band(bid: &Bid) -> usize {
    match bid.price {
        ..10_000 => 0,
        10_000..1_000_000 => 1,
        _ => 2,
    }
}

/// Each day's bids, bidders and auctions.
pub fn q15(events: &[Event], out: impl Sink<(Day, Activity)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .key_by(|bid| day(bid))
            .map_with_state(Ledger::default(), |ledger, bid| (day(bid), ledger.enter(bid)))
            .sink(out)
    })
}

/// The same for each channel, with the minute of its latest bid.
pub fn q16<'a>(events: &'a [Event], out: impl Sink<(&'a str, Day, u64, Activity)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .key_by(|bid| (&bid.channel, day(bid)))
            .map_with_state((0, Ledger::default()), |(minute, ledger), bid| {
                *minute = minute_of_day(bid).max(*minute);
                (bid.channel.as_str(), day(bid), *minute, ledger.enter(bid))
            })
            .sink(out)
    })
}

/// The number of bids, in all and in each band, and their least, greatest, mean and total price.
pub type Prices = (u64, u64, u64, u64, usize, usize, f64, usize);

/// The prices bid at each auction on each day.
pub fn q17(events: &[Event], out: impl Sink<((usize, Day), Prices)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .key_by(|bid| (bid.auction, day(bid)))
            .aggregate((
                count(),
                sum(|bid| u64::from(band(bid) == 0)),
                sum(|bid| u64::from(band(bid) == 1)),
                sum(|bid| u64::from(band(bid) == 2)),
                min(|bid| bid.price),
                max(|bid| bid.price),
                mean(|bid| bid.price),
                sum(|bid| bid.price),
            ))
            .sink(out)
    })
}

/// Each bidder's latest bid at each auction.
pub fn q18<'a>(events: &'a [Event], out: impl Sink<&'a Bid>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .key_by(|bid| (bid.bidder, bid.auction))
            .max_by_last(date_time)
            .sink(out)
    })
}

/// The ten highest bids at each auction.
pub fn q19<'a>(events: &'a [Event], out: impl Sink<(usize, Vec<&'a Bid>)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events).filter_map(as_bid).key_by(|bid| bid.auction).top(10, |bid| bid.price).sink(out)
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    pub bids: Counts,
    pub bidders: Counts,
    pub auctions: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub all: usize,
    pub by_band: [usize; 3],
}

/// The activity so far, and the bands in which each bidder and auction has been counted.
#[derive(Clone, Default)]
struct Ledger {
    activity: Activity,
    bidders: HashMap<usize, [bool; 3]>,
    auctions: HashMap<usize, [bool; 3]>,
}

impl Ledger {
    fn enter(&mut self, bid: &Bid) -> Activity {
        let Activity { bids, bidders, auctions } = &mut self.activity;
        let band = band(bid);
        bids.all += 1;
        bids.by_band[band] += 1;
        bidders.count_once(self.bidders.entry(bid.bidder).or_default(), band);
        auctions.count_once(self.auctions.entry(bid.auction).or_default(), band);
        self.activity
    }
}

impl Counts {
    fn count_once(&mut self, counted: &mut [bool; 3], band: usize) {
        self.all += usize::from(!counted.contains(&true));
        self.by_band[band] += usize::from(!counted[band]);
        counted[band] = true;
    }
}
