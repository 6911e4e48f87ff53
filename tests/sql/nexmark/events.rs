//! The `nexmark` crate's events as three tables, with signed numbers and `Timestamp`s.

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;
use serde::{Deserialize, Serialize};
use streamflow::prelude::*;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub id: i64,
    pub name: String,
    pub city: String,
    pub state: String,
    pub date_time: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Auction {
    pub id: i64,
    pub item_name: String,
    pub seller: i64,
    pub category: i64,
    pub date_time: Timestamp,
    pub expires: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bid {
    pub auction: i64,
    pub bidder: i64,
    pub price: i64,
    pub channel: String,
    pub date_time: Timestamp,
}

/// 100 seconds around a midnight, up to a second out of order. No two events have the same time.
fn events() -> impl Iterator<Item = Event> {
    let config = NexmarkConfig {
        base_time: 20_000 * 86_400_000 - 45_000,
        first_rate: 100,
        next_rate: 100,
        out_of_order_group_size: 100,
        // These only size the padding, which no table has.
        avg_person_byte_size: 0,
        avg_auction_byte_size: 0,
        avg_bid_byte_size: 0,
        ..NexmarkConfig::default()
    };
    EventGenerator::new(config).take(10_000)
}

fn time(millis: u64) -> Timestamp {
    Timestamp::from_millis(millis as i64)
}

pub fn people() -> Vec<Person> {
    Vec::from_iter(events().filter_map(|event| {
        let Event::Person(p) = event else { return None };
        Some(Person {
            id: p.id as i64,
            name: p.name,
            city: p.city,
            state: p.state,
            date_time: time(p.date_time),
        })
    }))
}

pub fn auctions() -> Vec<Auction> {
    Vec::from_iter(events().filter_map(|event| {
        let Event::Auction(a) = event else { return None };
        Some(Auction {
            id: a.id as i64,
            item_name: a.item_name,
            seller: a.seller as i64,
            category: a.category as i64,
            date_time: time(a.date_time),
            expires: time(a.expires),
        })
    }))
}

pub fn bids() -> Vec<Bid> {
    Vec::from_iter(events().filter_map(|event| {
        let Event::Bid(b) = event else { return None };
        Some(Bid {
            auction: b.auction as i64,
            bidder: b.bidder as i64,
            price: b.price as i64,
            channel: b.channel,
            date_time: time(b.date_time),
        })
    }))
}
