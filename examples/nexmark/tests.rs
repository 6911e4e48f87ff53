//! Each query, on one thread and on three, against the plainest way to compute it.

use crate::events::{Auction, Bid, Event, Person, as_auction, as_bid, as_person, generate, time};
use crate::joins::{self, Sale};
use crate::reports::{self, Activity, Counts};
use crate::{stateless, windows};
use crossbeam::channel::{Sender, unbounded};
use nexmark::config::NexmarkConfig;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::LazyLock;
use streamflow::prelude::*;

const DAY: u64 = 86_400_000;
const THREADS: [usize; 2] = [1, 3];

/// 100 seconds around a midnight, up to two seconds out of order.
static EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| {
    let mut events = events_from(20_000 * DAY - 45_000, 5_000);
    // Coarse prices and times make ties.
    for event in &mut events {
        if let Event::Bid(bid) = event {
            bid.price = bid.price.next_power_of_two();
            bid.date_time -= bid.date_time % 100;
        }
    }
    events
});

fn events_from(base_time: u64, count: usize) -> Vec<Event> {
    let (first_rate, next_rate, out_of_order_group_size) = (50, 50, 100);
    generate(
        NexmarkConfig { base_time, first_rate, next_rate, out_of_order_group_size, ..Default::default() },
        count,
    )
}

fn people() -> impl Iterator<Item = &'static Person> {
    EVENTS.iter().filter_map(as_person)
}

fn auctions() -> impl Iterator<Item = &'static Auction> {
    EVENTS.iter().filter_map(as_auction)
}

fn bids() -> impl Iterator<Item = &'static Bid> {
    EVENTS.iter().filter_map(as_bid)
}

fn grouped<K: Ord, T>(items: impl IntoIterator<Item = (K, T)>) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
}

/// For each item, `row` of all the items so far that have its key.
fn running<K: Ord, T, R>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
    row: impl Fn(K, &[T]) -> R,
) -> Vec<R> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    Vec::from_iter(items.into_iter().map(|item| {
        let (key, group) = (key(&item), groups.entry(key(&item)).or_default());
        group.push(item);
        row(key, group)
    }))
}

fn run<T, J: Job<Output = ()>>(threads: usize, query: impl Fn(&'static [Event], Sender<T>) -> J) -> Vec<T> {
    let (out, results) = unbounded();
    query(&EVENTS, out).parallelism(threads).batch_size(200).run().unwrap();
    results.into_iter().collect()
}

/// The results of `query`, which are the same on any number of threads.
fn results<T: PartialEq, J: Job<Output = ()>>(query: impl Fn(&'static [Event], Sender<T>) -> J) -> Vec<T> {
    let [alone, shared] = THREADS.map(|threads| run(threads, &query));
    assert!(alone == shared, "the results depend on the number of threads");
    alone
}

#[track_caller]
fn assert_same<T: Debug + PartialEq>(results: Vec<T>, expected: impl IntoIterator<Item = T>) {
    let expected = Vec::from_iter(expected);
    assert!(!expected.is_empty());
    for (index, (result, expected)) in results.iter().zip(&expected).enumerate() {
        assert_eq!(result, expected, "result {index}");
    }
    assert_eq!(results.len(), expected.len());
}

#[track_caller]
fn assert_same_in_any_order<T: Debug>(results: Vec<T>, expected: impl IntoIterator<Item = T>) {
    let [results, expected] = [results, Vec::from_iter(expected)].map(|rows| {
        let mut texts = Vec::from_iter(rows.iter().map(|row| format!("{row:?}")));
        texts.sort();
        texts
    });
    assert_same(results, expected);
}

fn row<'a>(bid: &Bid, price: usize, text: &'a str) -> stateless::Row<'a> {
    (bid.auction, bid.bidder, price, time(bid.date_time), text)
}

fn mean(prices: impl ExactSizeIterator<Item = usize>) -> f64 {
    let count = prices.len();
    prices.sum::<usize>() as f64 / count as f64
}

/// In the order that the auctions close.
fn sales() -> Vec<Sale<'static>> {
    let mut sales = Vec::from_iter(auctions().filter_map(|auction| {
        let mut valid = Vec::from_iter(bids().filter(|bid| {
            bid.auction == auction.id
                && auction.date_time <= bid.date_time
                && bid.date_time <= auction.expires
        }));
        valid.sort_by_key(|bid| (Reverse(bid.price), bid.date_time));
        Some(Sale { auction, bid: valid.first()? })
    }));
    sales.sort_by_key(|sale| sale.auction.expires);
    sales
}

fn bands(bids: &[&'static Bid]) -> [Vec<&'static Bid>; 3] {
    [0..10_000, 10_000..1_000_000, 1_000_000..usize::MAX]
        .map(|band| bids.iter().copied().filter(|bid| band.contains(&bid.price)).collect())
}

fn activity(bids: &[&'static Bid]) -> Activity {
    let bands = bands(bids);
    let counts = |count: fn(&[&Bid]) -> usize| Counts {
        all: count(bids),
        by_band: bands.each_ref().map(|bids| count(bids)),
    };
    Activity {
        bids: counts(|bids| bids.len()),
        bidders: counts(|bids| BTreeSet::from_iter(bids.iter().map(|bid| bid.bidder)).len()),
        auctions: counts(|bids| BTreeSet::from_iter(bids.iter().map(|bid| bid.auction)).len()),
    }
}

#[test]
fn q0_and_q1() {
    assert_same(results(stateless::q0), bids().map(|bid| row(bid, bid.price, &bid.extra)));
    assert_same(results(stateless::q1), bids().map(|bid| row(bid, 908 * bid.price, &bid.extra)));
}

#[test]
fn q2() {
    let chosen = bids().filter(|bid| bid.auction % 123 == 0);
    assert_same(results(stateless::q2), chosen.map(|bid| (bid.auction, bid.price)));
}

#[test]
fn q3() {
    let pairs = people().flat_map(|person| auctions().map(move |auction| (person, auction)));
    let local = pairs.filter(|(person, auction)| {
        auction.seller == person.id && auction.category == 10 && ["or", "id", "ca"].contains(&&*person.state)
    });
    assert_same_in_any_order(results(joins::q3), local.map(|(person, auction)| (person, auction.id)));
}

#[test]
fn q4() {
    let means = running(
        sales(),
        |sale| sale.auction.category,
        |category, sales| (category, mean(sales.iter().map(|sale| sale.bid.price))),
    );
    assert_same(results(joins::q4), means);
}

#[test]
fn q5() {
    let windows =
        grouped(bids().flat_map(|bid| (1..=5).map(move |n| ((bid.date_time / 2_000 + n) * 2_000, bid))));
    let hottest = windows.into_iter().flat_map(|(end, bids)| {
        let auctions = grouped(bids.into_iter().map(|bid| (bid.auction, bid)));
        let most = auctions.values().map(Vec::len).max().unwrap();
        let (start, end, value) = (time(end - 10_000), time(end), most as u64);
        auctions.into_iter().filter(move |(_, bids)| bids.len() == most).map(move |(key, _)| Windowed {
            key,
            start,
            end,
            value,
        })
    });
    assert_same_in_any_order(results(windows::q5), hottest);
}

#[test]
fn q6() {
    let means = running(
        sales(),
        |sale| sale.auction.seller,
        |seller, sales| (seller, mean(sales.iter().rev().take(10).map(|sale| sale.bid.price))),
    );
    assert_same(results(joins::q6), means);
}

#[test]
fn q7() {
    let highest = grouped(bids().map(|bid| (bid.date_time / 10_000, bid))).into_values().flat_map(|bids| {
        let price = bids.iter().map(|bid| bid.price).max().unwrap();
        bids.into_iter().filter(move |bid| bid.price == price)
    });
    assert_same(results(windows::q7), highest);
}

#[test]
fn q8() {
    let sellers = people().filter(|person| {
        auctions().any(|auction| {
            auction.seller == person.id && auction.date_time / 10_000 == person.date_time / 10_000
        })
    });
    let expected = sellers.map(|person| (person, time(person.date_time / 10_000 * 10_000)));
    assert_same_in_any_order(results(windows::q8), expected);
}

#[test]
fn q9() {
    assert_same_in_any_order(results(joins::q9), sales());
}

#[test]
fn q10() {
    let minutes = grouped(bids().map(|bid| {
        let time = time(bid.date_time).to_string();
        let line = format!("{},{},{},{time},{}\n", bid.auction, bid.bidder, bid.price, bid.extra);
        (format!("{}/{}-{}/bids.csv", &time[..10], &time[11..13], &time[14..16]), line)
    }));
    assert_eq!(minutes.len(), 2);
    for threads in THREADS {
        let folder = tempfile::tempdir().unwrap();
        stateless::q10(&EVENTS, folder.path()).parallelism(threads).batch_size(200).run().unwrap();
        for (path, lines) in &minutes {
            assert!(std::fs::read_to_string(folder.path().join(path)).unwrap() == lines.concat(), "{path}");
        }
    }
}

#[test]
fn q11() {
    let mut sessions = Vec::new();
    for (key, mut times) in grouped(bids().map(|bid| (bid.bidder, bid.date_time))) {
        times.sort();
        for session in times.chunk_by(|earlier, later| later - earlier <= 10_000) {
            let (start, end) = (time(session[0]), time(session[session.len() - 1] + 10_000));
            sessions.push(Windowed { key, start, end, value: session.len() as u64 });
        }
    }
    assert_same_in_any_order(results(windows::q11), sessions);
}

/// The clock decides how a bidder's bids are divided, but not how many there are.
#[test]
fn q12() {
    for threads in THREADS {
        let (before, counts, after) = (Timestamp::now(), run(threads, windows::q12), Timestamp::now());
        for count in &counts {
            assert!(count.end - count.start == secs(10) && before < count.end && count.start <= after);
        }
        assert_eq!(
            BTreeSet::from_iter(counts.iter().map(|count| (count.key, count.start))).len(),
            counts.len()
        );
        let totals = grouped(counts.iter().map(|count| (count.key, count.value)));
        let expected = grouped(bids().map(|bid| (bid.bidder, bid)));
        assert_same(
            totals.into_iter().map(|(bidder, counts)| (bidder, counts.iter().sum())).collect(),
            expected.into_iter().map(|(bidder, bids)| (bidder, bids.len() as u64)),
        );
    }
}

#[test]
fn q13() {
    let mut table = stateless::side_input();
    table.retain(|key, _| key % 3 > 0);
    let known = bids().filter(|bid| bid.auction % 10_000 % 3 > 0);
    assert_same(
        results(|events, out| stateless::q13(events, &table, out)),
        known.map(|bid| row(bid, bid.price, &table[&(bid.auction % 10_000)])),
    );
}

#[test]
fn q14() {
    let whole_day = Vec::from_iter((0..24).flat_map(|hour| events_from(DAY + hour * 3_600_000, 100)));
    let expected = whole_day.iter().filter_map(as_bid).filter_map(|bid| {
        let (euros, hour) = (0.908 * bid.price as f64, bid.date_time % DAY / 3_600_000);
        let part_of_day = match hour {
            ..=6 | 20.. => "nightTime",
            8..=18 => "dayTime",
            _ => "otherTime",
        };
        let result = (row(bid, 908 * bid.price, &bid.extra), part_of_day, bid.extra.matches('c').count());
        (1e6 < euros && euros < 50e6).then_some(result)
    });
    assert_same(results(|_, out| stateless::q14(&whole_day, out)), expected);
}

#[test]
fn q15() {
    // `activity` starts afresh for each row, so only a sample is checked, across both days.
    let days = Vec::from_iter(bids().map(|bid| bid.date_time / DAY));
    let results = results(reports::q15);
    assert_same(results.iter().map(|(day, _)| *day).collect(), days.clone());
    for index in (0..days.len()).rev().step_by(50) {
        let so_far = Vec::from_iter(bids().take(index + 1).filter(|bid| bid.date_time / DAY == days[index]));
        assert_eq!(results[index].1, activity(&so_far), "result {index}");
    }
}

#[test]
fn q16() {
    let rows = running(
        bids(),
        |bid| (bid.channel.as_str(), bid.date_time / DAY),
        |(channel, day), bids| {
            let latest = bids.iter().map(|bid| bid.date_time).max().unwrap();
            (channel, day, latest % DAY / 60_000, activity(bids))
        },
    );
    assert_same(results(reports::q16), rows);
}

#[test]
fn q17() {
    let rows = running(
        bids(),
        |bid| (bid.auction, bid.date_time / DAY),
        |key, bids| {
            let [low, middling, high] = bands(bids).map(|bids| bids.len() as u64);
            let prices = || bids.iter().map(|bid| bid.price);
            let (least, greatest) = (prices().min().unwrap(), prices().max().unwrap());
            (key, (bids.len() as u64, low, middling, high, least, greatest, mean(prices()), prices().sum()))
        },
    );
    assert_same(results(reports::q17), rows);
}

#[test]
fn q18() {
    let latest = running(
        bids(),
        |bid| (bid.bidder, bid.auction),
        |_, bids| *bids.iter().max_by_key(|bid| bid.date_time).unwrap(),
    );
    assert_same(results(reports::q18), latest);
}

#[test]
fn q19() {
    let rows = running(
        bids(),
        |bid| bid.auction,
        |auction, bids| {
            let mut highest = bids.to_vec();
            highest.sort_by_key(|bid| Reverse(bid.price));
            highest.truncate(10);
            (auction, highest)
        },
    );
    assert_same(results(reports::q19), rows);
}

#[test]
fn q20() {
    let pairs = auctions()
        .filter(|auction| auction.category == 10)
        .flat_map(|auction| bids().filter(|bid| bid.auction == auction.id).map(move |bid| (bid, auction)));
    assert_same_in_any_order(results(joins::q20), pairs);
}

#[test]
fn q21() {
    let expected = bids().filter_map(|bid| {
        let id = match bid.channel.as_str() {
            "Apple" => "0",
            "Google" => "1",
            "Facebook" => "2",
            "Baidu" => "3",
            _ => bid.url.split_once("&channel_id=")?.1,
        };
        Some((bid, id))
    });
    assert_same(results(stateless::q21), expected);
}

#[test]
fn q22() {
    let expected = bids().map(|bid| (bid, [3, 4, 5].map(|index| bid.url.split('/').nth(index))));
    assert_same(results(stateless::q22), expected);
}
