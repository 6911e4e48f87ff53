//! The queries over windows.

use crate::events::{Bid, DELAY, Event, Person, as_auction, as_bid, as_person, time};
use std::cmp::Ordering;
use streamflow::prelude::*;

/// The auctions with the most bids in the last ten seconds, every two seconds.
pub fn q5(events: &[Event], out: impl Sink<Windowed<usize, u64>>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .event_time(|bid| time(bid.date_time))
            .watermark(DELAY, Late::Fail)
            .key_by(|bid| bid.auction)
            .window(sliding(secs(10), secs(2)))
            .count()
            .map(|bids| (bids.value, bids))
            // A result has the last millisecond of its window, so each of these gets the counts of one.
            .window_all(tumbling(secs(2)))
            .aggregate(Highest)
            .flat_map(|hottest| hottest.value)
            .sink(out)
    })
}

/// The highest bids of each ten seconds.
pub fn q7<'a>(events: &'a [Event], out: impl Sink<&'a Bid>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .event_time(|bid| time(bid.date_time))
            .watermark(DELAY, Late::Fail)
            .map(|bid| (bid.price, bid))
            .window_all(tumbling(secs(10)))
            .aggregate(Highest)
            .flat_map(|highest| highest.value)
            .sink(out)
    })
}

/// The people who opened an auction in the same ten seconds in which they joined.
pub fn q8<'a>(events: &'a [Event], out: impl Sink<(&'a Person, Timestamp)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events).event_time(|event| time(event.timestamp())).watermark(DELAY, Late::Fail);
        let auctions = events.filter_map(as_auction).key_by(|auction| auction.seller);
        events
            .filter_map(as_person)
            .key_by(|person| person.id)
            .co_group(auctions)
            .window(tumbling(secs(10)))
            .apply(|_, window, people, auctions, out| {
                if let ([person, ..], [_, ..]) = (people, auctions) {
                    out.emit((*person, window.start()));
                }
            })
            .sink(out)
    })
}

/// How many bids each bidder makes before pausing for more than ten seconds.
pub fn q11(events: &[Event], out: impl Sink<Windowed<usize, u64>>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .event_time(|bid| time(bid.date_time))
            .watermark(DELAY, Late::Fail)
            .key_by(|bid| bid.bidder)
            .window(session(secs(10)))
            .count()
            .sink(out)
    })
}

/// How many bids each bidder makes in each ten seconds of the system clock.
pub fn q12(events: &[Event], out: impl Sink<Windowed<usize, u64>>) -> impl Job<Output = ()> {
    pipeline!(move || {
        source(events)
            .filter_map(as_bid)
            .key_by(|bid| bid.bidder)
            .window(tumbling(secs(10)).processing_time())
            .count()
            .sink(out)
    })
}

/// Of `(score, item)` records, all the items with the highest score. `max_by` would keep just one of them.
struct Highest;

impl<Score: Copy + Ord + Send, Item: Copy + Send> Aggregate<(Score, Item)> for Highest {
    type State = Vec<(Score, Item)>;
    type Value = Vec<Item>;

    fn empty(&self) -> Self::State {
        Vec::new()
    }

    fn add(&self, leaders: &mut Self::State, &(score, item): &(Score, Item)) {
        match leaders.first().map_or(Ordering::Greater, |(best, _)| score.cmp(best)) {
            Ordering::Less => return,
            Ordering::Equal => {}
            Ordering::Greater => leaders.clear(),
        }
        leaders.push((score, item));
    }

    fn merge(&self, leaders: &mut Self::State, later: Self::State) {
        later.iter().for_each(|record| self.add(leaders, record));
    }

    fn result(&self, leaders: &Self::State) -> Vec<Item> {
        leaders.iter().map(|(_, item)| *item).collect()
    }
}
