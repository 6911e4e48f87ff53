//! One stream holds the people, the auctions that they open, and the bids on those.

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
pub use nexmark::event::{Auction, Bid, Event, Person};
use streamflow::prelude::*;

/// How far out of order the events may be.
pub const DELAY: Interval = secs(4);

pub fn generate(config: NexmarkConfig, count: usize) -> Vec<Event> {
    EventGenerator::new(config).take(count).collect()
}

pub fn time(epoch_millis: u64) -> Timestamp {
    Timestamp::from_millis(epoch_millis as i64)
}

pub fn as_person(event: &Event) -> Option<&Person> {
    if let Event::Person(person) = event { Some(person) } else { None }
}

pub fn as_auction(event: &Event) -> Option<&Auction> {
    if let Event::Auction(auction) = event { Some(auction) } else { None }
}

pub fn as_bid(event: &Event) -> Option<&Bid> {
    if let Event::Bid(bid) = event { Some(bid) } else { None }
}
