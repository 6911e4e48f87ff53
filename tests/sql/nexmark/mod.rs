//! The Nexmark queries, each against the same computation in plain Rust.

mod events;

use events::{Auction, Bid, auctions, bids, people};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use streamflow::prelude::*;

macro_rules! nexmark {
    ($($name:ident $tables:tt $query:tt == $expected:ident;)+) => {$(
        #[test]
        fn $name() {
            let expected = $expected();
            assert!(!expected.is_empty());
            check_query!(events $tables, $query, &expected);
        }
    )+};
}

nexmark! {
    q0(bids) "SELECT auction, bidder, price, channel, date_time FROM bids" == every_bid;

    q1(bids) "SELECT auction, bidder, price * 0.908 AS euros, date_time FROM bids" == bids_in_euros;

    q2(bids) "SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0" == bids_on_chosen_auctions;

    q3(auctions, people) "
        SELECT p.name, p.city, p.state, a.id FROM auctions a JOIN people p ON a.seller = p.id
        WHERE a.category = 10 AND p.state IN ('or', 'id', 'ca')" == local_sellers;

    q4(auctions, bids) "
        WITH closing AS (
            SELECT a.category, MAX(b.price) AS price
            FROM auctions a JOIN bids b ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires
            GROUP BY a.id, a.category)
        SELECT category, AVG(price) AS mean FROM closing GROUP BY category" == mean_closing_prices;

    q5(bids by date_time) "
        WITH counts AS (
                SELECT auction, window_start, window_end, COUNT(*) AS n
                FROM TABLE(HOP(TABLE bids, DESCRIPTOR(date_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
                GROUP BY auction, window_start, window_end),
            peaks AS (SELECT window_start, window_end, MAX(n) AS n FROM counts GROUP BY window_start, window_end)
        SELECT c.window_start, c.auction, c.n FROM counts c JOIN peaks p
        ON c.window_start = p.window_start AND c.window_end = p.window_end AND c.n >= p.n" == hot_auctions;

    q7(bids by date_time) "
        WITH peaks AS (
            SELECT window_start, window_end, MAX(price) AS price
            FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
            GROUP BY window_start, window_end)
        SELECT b.* FROM bids b JOIN peaks p ON b.price = p.price
        WHERE b.date_time >= p.window_start AND b.date_time < p.window_end" == highest_bids;

    q8(people by date_time, auctions by date_time) "
        WITH joined AS (
                SELECT id, name, window_start, window_end
                FROM TABLE(TUMBLE(TABLE people, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
                GROUP BY id, name, window_start, window_end),
            selling AS (
                SELECT seller, window_start, window_end
                FROM TABLE(TUMBLE(TABLE auctions, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
                GROUP BY seller, window_start, window_end)
        SELECT j.id, j.name, j.window_start FROM joined j JOIN selling s
        ON j.id = s.seller AND j.window_start = s.window_start AND j.window_end = s.window_end" == new_sellers;

    q9(auctions, bids) "
        WITH ranked AS (
            SELECT a.id, a.item_name, b.bidder, b.price,
                ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.date_time) AS place
            FROM auctions a JOIN bids b ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires)
        SELECT id, item_name, bidder, price FROM ranked WHERE place <= 1" == winning_bids;

    q11(bids by date_time) "
        SELECT bidder, COUNT(*) AS n, window_start, window_end
        FROM TABLE(SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
        GROUP BY bidder, window_start, window_end" == bidding_sessions;

    q17(bids) "
        SELECT auction, DATE_FORMAT(date_time, 'yyyy-MM-dd') AS on_day, COUNT(*) AS n,
            COUNT(*) FILTER (WHERE price < 10000) AS cheap,
            COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling,
            COUNT(*) FILTER (WHERE price >= 1000000) AS dear,
            MIN(price) AS lowest, MAX(price) AS highest, AVG(price) AS mean, SUM(price) AS total
        FROM bids GROUP BY auction, DATE_FORMAT(date_time, 'yyyy-MM-dd')" == daily_statistics;

    q18(bids by date_time) "
        WITH ranked AS (
            SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY date_time DESC) AS place FROM bids)
        SELECT auction, bidder, price, channel, date_time FROM ranked WHERE place <= 1" == last_bids;

    q19(bids) "
        WITH ranked AS (
            SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, date_time) AS place FROM bids)
        SELECT auction, bidder, price, place FROM ranked WHERE place <= 10" == ten_highest_bids;

    q20(bids, auctions) "
        SELECT b.auction, b.bidder, b.price, a.item_name, a.seller, a.expires
        FROM bids b JOIN auctions a ON b.auction = a.id WHERE a.category = 10" == bids_with_their_auctions;
}

fn grouped<T, K: Ord>(rows: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|row| groups.entry(key(&row)).or_default().push(row));
    groups
}

fn round_down(time: Timestamp, seconds: i64) -> Timestamp {
    time - millis(time.as_millis() % (seconds * 1000))
}

fn best_first(bid: &Bid) -> (Reverse<i64>, Timestamp) {
    (Reverse(bid.price), bid.date_time)
}

/// Each auction that had a bid while it was open, with the best one.
fn winners() -> impl Iterator<Item = (Auction, Bid)> {
    let mut bids = grouped(bids(), |b| b.auction);
    auctions().into_iter().filter_map(move |a| {
        let in_time =
            bids.remove(&a.id)?.into_iter().filter(|b| (a.date_time..=a.expires).contains(&b.date_time));
        let best = in_time.min_by_key(best_first)?;
        Some((a, best))
    })
}

fn every_bid() -> Vec<Value> {
    bids().iter().map(|b| json!(b)).collect()
}

fn bids_in_euros() -> Vec<Value> {
    let row = |b: Bid| json!({"auction": b.auction, "bidder": b.bidder, "euros": b.price as f64 * 0.908, "date_time": b.date_time});
    bids().into_iter().map(row).collect()
}

fn bids_on_chosen_auctions() -> Vec<Value> {
    let chosen = bids().into_iter().filter(|b| b.auction % 123 == 0);
    chosen.map(|b| json!({"auction": b.auction, "price": b.price})).collect()
}

fn local_sellers() -> Vec<Value> {
    let (mut rows, auctions) = (Vec::new(), auctions());
    for p in people().iter().filter(|p| ["or", "id", "ca"].contains(&p.state.as_str())) {
        for a in auctions.iter().filter(|a| a.seller == p.id && a.category == 10) {
            rows.push(json!({"name": p.name, "city": p.city, "state": p.state, "id": a.id}));
        }
    }
    rows
}

fn mean_closing_prices() -> Vec<Value> {
    Vec::from_iter(grouped(winners(), |(a, _)| a.category).into_iter().map(|(category, sold)| {
        let total: i64 = sold.iter().map(|(_, b)| b.price).sum();
        json!({"category": category, "mean": total / sold.len() as i64})
    }))
}

fn hot_auctions() -> Vec<Value> {
    let in_windows = |b: Bid| (0..5).map(move |i| (round_down(b.date_time, 2) - secs(2 * i), b.auction));
    let mut rows = Vec::new();
    for (start, bids) in grouped(bids().into_iter().flat_map(in_windows), |&(start, _)| start) {
        let by_auction = grouped(bids, |&(_, auction)| auction);
        let peak = by_auction.values().map(Vec::len).max().unwrap();
        for (auction, _) in by_auction.iter().filter(|(_, bids)| bids.len() == peak) {
            rows.push(json!({"window_start": start, "auction": auction, "n": peak}));
        }
    }
    rows
}

fn highest_bids() -> Vec<Value> {
    let windows = grouped(bids(), |b| round_down(b.date_time, 10)).into_values();
    windows.flat_map(|bids| grouped(bids, |b| b.price).pop_last().unwrap().1).map(|b| json!(b)).collect()
}

fn new_sellers() -> Vec<Value> {
    let selling = BTreeSet::from_iter(auctions().iter().map(|a| (a.seller, round_down(a.date_time, 10))));
    Vec::from_iter(people().iter().filter_map(|p| {
        let start = round_down(p.date_time, 10);
        selling.contains(&(p.id, start)).then(|| json!({"id": p.id, "name": p.name, "window_start": start}))
    }))
}

fn winning_bids() -> Vec<Value> {
    winners()
        .map(|(a, b)| json!({"id": a.id, "item_name": a.item_name, "bidder": b.bidder, "price": b.price}))
        .collect()
}

fn bidding_sessions() -> Vec<Value> {
    let mut rows = Vec::new();
    for (bidder, mut bids) in grouped(bids(), |b| b.bidder) {
        bids.sort_by_key(|b| b.date_time);
        for session in bids.chunk_by(|a, b| b.date_time <= a.date_time + secs(10)) {
            let (start, end) = (session[0].date_time, session[session.len() - 1].date_time + secs(10));
            rows.push(
                json!({"bidder": bidder, "n": session.len(), "window_start": start, "window_end": end}),
            );
        }
    }
    rows
}

fn daily_statistics() -> Vec<Value> {
    let days = grouped(bids(), |b| (b.auction, b.date_time.to_string()[..10].to_owned()));
    Vec::from_iter(days.into_iter().map(|((auction, day), bids)| {
        let prices = || bids.iter().map(|b| b.price);
        let within = |range: std::ops::Range<i64>| prices().filter(|price| range.contains(price)).count();
        let total: i64 = prices().sum();
        json!({
            "auction": auction, "on_day": day, "n": bids.len(),
            "cheap": within(0..10_000), "middling": within(10_000..1_000_000), "dear": within(1_000_000..i64::MAX),
            "lowest": prices().min(), "highest": prices().max(), "mean": total / bids.len() as i64, "total": total,
        })
    }))
}

fn last_bids() -> Vec<Value> {
    let groups = grouped(bids(), |b| (b.bidder, b.auction)).into_values();
    groups.map(|bids| json!(bids.iter().max_by_key(|b| b.date_time))).collect()
}

fn ten_highest_bids() -> Vec<Value> {
    let mut rows = Vec::new();
    for (auction, mut bids) in grouped(bids(), |b| b.auction) {
        bids.sort_by_key(best_first);
        for (place, b) in (1..=10).zip(bids) {
            rows.push(json!({"auction": auction, "bidder": b.bidder, "price": b.price, "place": place}));
        }
    }
    rows
}

fn bids_with_their_auctions() -> Vec<Value> {
    let chosen = BTreeMap::from_iter(auctions().into_iter().filter(|a| a.category == 10).map(|a| (a.id, a)));
    Vec::from_iter(bids().iter().filter_map(|b| {
        let a = chosen.get(&b.auction)?;
        Some(json!({
            "auction": b.auction, "bidder": b.bidder, "price": b.price,
            "item_name": a.item_name, "seller": a.seller, "expires": a.expires,
        }))
    }))
}
