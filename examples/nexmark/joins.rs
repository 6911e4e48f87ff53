//! The queries that join auctions to their sellers or their bids, with no window.
//!
//! Flink's SQL revises an auction's winner as bids come. Here q4, q6 and q9 give it once, when the auction closes.

use crate::events::{Auction, Bid, DELAY, Event, Person, as_auction, as_bid, as_person, time};
use std::cmp::Reverse;
use streamflow::prelude::*;

/// The auctions in category 10 whose seller is in Oregon, Idaho or California.
pub fn q3<'a>(events: &'a [Event], out: impl Sink<(&'a Person, usize)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events);
        let sellers = events
            .filter_map(as_person)
            .filter(|person| matches!(person.state.as_str(), "or" | "id" | "ca"))
            .key_by(|person| person.id);
        events
            .filter_map(as_auction)
            .filter(|auction| auction.category == 10)
            .key_by(|auction| auction.seller)
            .join(sellers, |auction, seller| (*seller, auction.id))
            .sink(out)
    })
}

/// The mean winning price so far in each category.
pub fn q4(events: &[Event], out: impl Sink<(usize, f64)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events).event_time(|event| time(event.timestamp())).watermark(DELAY, Late::Fail);
        let auctions = events.filter_map(as_auction).key_by(|auction| auction.id);
        let bids = events.filter_map(as_bid).key_by(|bid| bid.auction);
        let sales = auctions.connect(bids).process(Auctioneer);
        sales.key_by(|sale| sale.auction.category).mean(|sale| sale.bid.price).sink(out)
    })
}

/// The mean price of each seller's last ten sales.
pub fn q6(events: &[Event], out: impl Sink<(usize, f64)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events).event_time(|event| time(event.timestamp())).watermark(DELAY, Late::Fail);
        let auctions = events.filter_map(as_auction).key_by(|auction| auction.id);
        let bids = events.filter_map(as_bid).key_by(|bid| bid.auction);
        let sales = auctions.connect(bids).process(Auctioneer);
        sales
            .key_by(|sale| sale.auction.seller)
            .window(sliding_count(10, 1))
            .mean(|sale| sale.bid.price)
            .sink(out)
    })
}

/// The winning bid of each auction.
pub fn q9<'a>(events: &'a [Event], out: impl Sink<Sale<'a>>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events).event_time(|event| time(event.timestamp())).watermark(DELAY, Late::Fail);
        let auctions = events.filter_map(as_auction).key_by(|auction| auction.id);
        let bids = events.filter_map(as_bid).key_by(|bid| bid.auction);
        auctions.connect(bids).process(Auctioneer).sink(out)
    })
}

/// The bids in category 10, each with its auction.
pub fn q20<'a>(events: &'a [Event], out: impl Sink<(&'a Bid, &'a Auction)>) -> impl Job<Output = ()> {
    pipeline!(move || {
        let events = source(events);
        let auctions = events
            .filter_map(as_auction)
            .filter(|auction| auction.category == 10)
            .key_by(|auction| auction.id);
        events
            .filter_map(as_bid)
            .key_by(|bid| bid.auction)
            .join(auctions, |bid, auction| (*bid, *auction))
            .sink(out)
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sale<'a> {
    pub auction: &'a Auction,
    pub bid: &'a Bid,
}

/// Closes each auction when it expires. The highest bid made while it was open wins, and the earliest on a tie.
struct Auctioneer;

/// Bids are kept because they may arrive before their auction, which says whether they count.
#[derive(Default)]
struct Lot<'a> {
    auction: Option<&'a Auction>,
    bids: Vec<&'a Bid>,
}

impl<'a> Process<usize, Either<&'a Auction, &'a Bid>> for Auctioneer {
    type State = Lot<'a>;
    type Output = Sale<'a>;

    fn initial(&self) -> Lot<'a> {
        Lot::default()
    }

    fn on_record(
        &self,
        lot: &mut Lot<'a>,
        record: Either<&'a Auction, &'a Bid>,
        ctx: &mut Context<'_, usize, Sale<'a>>,
    ) {
        match record {
            Either::Left(auction) => {
                lot.auction = Some(auction);
                ctx.set_timer(time(auction.expires));
            }
            Either::Right(bid) => {
                lot.bids.push(bid);
                if lot.auction.is_none() {
                    ctx.set_timer(ctx.time());
                }
            }
        }
    }

    fn on_timer(&self, lot: &mut Lot<'a>, now: Timestamp, ctx: &mut Context<'_, usize, Sale<'a>>) {
        match lot.auction {
            Some(auction) if now < time(auction.expires) => {}
            Some(auction) => {
                let open = auction.date_time..=auction.expires;
                let valid = lot.bids.iter().filter(|bid| open.contains(&bid.date_time));
                if let Some(&bid) = valid.min_by_key(|bid| (Reverse(bid.price), bid.date_time)) {
                    ctx.emit(Sale { auction, bid });
                }
                ctx.clear();
            }
            // The auction has closed, or will open after these bids were made.
            None => {
                lot.bids.retain(|bid| time(bid.date_time) > now);
                if lot.bids.is_empty() {
                    ctx.clear();
                }
            }
        }
    }
}
