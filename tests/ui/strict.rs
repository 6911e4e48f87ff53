//! Every kind of step, in a crate that knows streamflow as `flow` and tolerates no warning.

#![deny(warnings, clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::indexing_slicing)]
#![deny(rust_2018_idioms, trivial_casts, unused_qualifications, unused_results, let_underscore_drop)]
// An `allow` in emitted code would be an error under these.
#![forbid(unsafe_code, unused, nonstandard_style)]

use flow::prelude::*;
use flow::Error;

#[derive(Clone, Debug)]
struct Bid {
    item: u32,
    bidder: String,
    price: i64,
    time: i64,
}

struct Forward;

impl Process<(), u32> for Forward {
    type State = ();
    type Output = u32;

    fn initial(&self) {}

    fn on_record(&self, (): &mut (), record: u32, ctx: &mut Context<'_, (), u32>) {
        ctx.emit(record);
    }
}

fn stateless() -> Result<(Vec<u32>, ()), Error> {
    let mut total = 0;
    pipeline! {
        let (lines, bad) = source(file("in.txt").lines()).with_errors();
        let (numbers, _) = lines.flat_map(words).try_map(str::parse::<u32>).with_errors();
        let (small, large) = numbers.filter(|n| *n > 0).inspect(|n| println!("{n}")).partition(|n| *n < 9);
        let (halves, odd) = large.flat_map(|n, out| if n % 2 == 0 { out.emit(n / 2) } else { out.side(n) });
        bad.print();
        odd.for_each(|n| total += n);
        small.try_for_each(|n| u8::try_from(n).map(drop));
        source(stdin().csv::<(&str, u32)>()).project(1).sink(stdout().json());
        (small.union(halves).filter_map(|n| n.checked_sub(1)).collect(), small.process(Forward).discard())
    }
    .run()
}

fn keyed(bids: Vec<Bid>, lateness: i64) -> impl Job {
    pipeline!(move || {
        let bids = source(bids).event_time(|bid| bid.time).watermark(secs(1), Late::Drop).idle_after(secs(9));
        let items = bids.key_by(|bid| bid.item);
        let bidders = bids.key_by(|bid| (bid.item, &bid.bidder));
        items.sum(price).discard();
        items.max_by(price).discard();
        items.mean(price).discard();
        bidders.state_ttl(hours(1)).distinct().discard();
        bidders.at_end().aggregate((count(), min(|bid| bid.price), top(2, |bid| bid.time))).discard();
        bids.at_end().fold(0, |sum, bid| sum + bid.price).print();
        items.map_with_state(0, |last, bid| bid.price - std::mem::replace(last, bid.price)).print();
        items.process((), |(), _, ctx| ctx.set_timer(ctx.time())).on_timer(|(), time, ctx| ctx.emit(time)).print();
        let (counts, late) = items.window(tumbling(secs(5))).allowed_lateness(secs(lateness)).with_late().count();
        (counts.print(), late.print());
        items.window(session_by(|bid| secs(bid.price))).process(|bids, ctx| ctx.emit(bids.len())).print();
        bids.window_all(global()).trigger(count_trigger(2)).evictor(count_evictor(2)).reduce(|a, _| a).print()
    })
}

fn two_inputs(bids: &[Bid]) -> Result<(), Error> {
    pipeline! {
        let items = source(bids).event_time(|bid| bid.time).key_by(|bid| bid.item);
        let limits = source(1..9).broadcast(0, |limit, n| *limit = n).preload();
        items.join(items, |a, b| a.price - b.price).print();
        items.interval_join(items, secs(0), excluded(secs(5)), |a, b| a.price - b.price).print();
        items.left_join(items).window(sliding(secs(9), secs(3))).apply(|_, b| b.is_some()).print();
        items.co_group(items).window(global()).apply(|_, _, a, _, out| out.emit(a.len())).print();
        items.connect(items).map(|a| a.price, |b| b.time).print();
        items.connect(limits).process((), |(), bid, ctx| ctx.emit(bid.price > *ctx.broadcast())).print()
    }
    .run()
}

fn main() -> Result<(), Error> {
    drop(stateless()?);
    drop(keyed(Vec::new(), 1).run()?);
    two_inputs(&[])
}
