//! One record through a filter, a key and a tumbling count: by hand, by `push`, and through Timely.

use criterion::{Criterion, criterion_group, criterion_main};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::VecDeque;
use std::hint::black_box;
use std::rc::Rc;
use streamflow::prelude::*;
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

const WINDOW: i64 = 1000;
const DELAY: i64 = 50;

#[derive(Clone, Copy)]
struct Trade {
    symbol: u32,
    size: u32,
    time: i64,
}

/// Ten trades a millisecond in a hundred symbols, of which one in eight is too small.
fn trades() -> impl FnMut() -> Trade {
    let mut count = 0_u64;
    move || {
        count += 1;
        let random = count.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        black_box(Trade {
            symbol: (random * 100 >> 32) as u32,
            size: count as u32 % 8,
            time: count as i64 / 10,
        })
    }
}

/// The open windows, from the `first`th on.
#[derive(Default)]
struct Counts {
    first: i64,
    open: VecDeque<FxHashMap<u32, u64>>,
}

impl Counts {
    #[inline]
    fn add(&mut self, trade: Trade) {
        let index = usize::try_from(trade.time.div_euclid(WINDOW) - self.first).expect("no trade is late");
        if index >= self.open.len() {
            self.open.resize_with(index + 1, FxHashMap::default);
        }
        *self.open[index].entry(trade.symbol).or_default() += 1;
    }

    #[inline]
    fn close(&mut self, watermark: i64, total: &Cell<u64>) {
        while (self.first + 1) * WINDOW - 1 <= watermark
            && let Some(mut window) = self.open.pop_front()
        {
            window.drain().for_each(|(_, count)| total.set(total.get() + count));
            self.open.push_back(window);
            self.first += 1;
        }
    }
}

#[inline(never)]
fn by_hand(counts: &mut Counts, highest: &mut i64, trade: Trade, total: &Cell<u64>) {
    if trade.size > 0 {
        counts.add(trade);
        if trade.time > *highest {
            *highest = trade.time;
            counts.close(trade.time - DELAY - 1, total);
        }
    }
}

fn counts(total: &Cell<u64>) -> impl Job<Input = Trade> {
    pipeline!(move || {
        source(input::<Trade>())
            .filter(|trade| trade.size > 0)
            .event_time(|trade| trade.time)
            .watermark(millis(DELAY), Late::Fail)
            .key_by(|trade| trade.symbol)
            .window(tumbling(millis(WINDOW)))
            .count()
            .for_each(|count| total.set(total.get() + count.value))
    })
}

fn push(criterion: &mut Criterion) {
    criterion.bench_function("push/hand-written", |bencher| {
        let (mut next, mut counts, mut highest, total) = (trades(), Counts::default(), 0, Cell::new(0));
        bencher.iter(|| by_hand(&mut counts, &mut highest, next(), &total));
        black_box(total);
    });

    criterion.bench_function("push/streamflow", |bencher| {
        let (mut next, total) = (trades(), Cell::new(0));
        let mut job = counts(&total).open().unwrap();
        bencher.iter(|| job.push(next()).unwrap());
        black_box(&total);
    });

    criterion.bench_function("push/streamflow, boxed", |bencher| {
        let (mut next, total) = (trades(), Cell::new(0));
        let mut job = counts(&total).open().unwrap().boxed();
        bencher.iter(|| job.push(next()).unwrap());
        black_box(&total);
    });

    criterion.bench_function("push/timely", |bencher| {
        let allocator = timely::communication::Allocator::Thread(Default::default());
        let mut worker = timely::worker::Worker::new(timely::WorkerConfig::default(), allocator, None);
        let (mut next, mut input, total) =
            (trades(), InputHandleVec::<i64, Trade>::new(), Rc::new(Cell::new(0)));
        // The filter and the windows are one operator, and the only frontier is the watermark.
        worker.dataflow(|scope| {
            let (mut counts, total) = (Counts::default(), Rc::clone(&total));
            input.to_stream(scope).sink(Pipeline, "counts", move |(trades, frontier)| {
                trades.for_each(|_, batch| {
                    batch.drain(..).filter(|trade| trade.size > 0).for_each(|trade| counts.add(trade))
                });
                frontier.frontier().iter().for_each(|time| counts.close(time.saturating_sub(1), &total));
            });
        });
        bencher.iter(|| {
            let trade = next();
            input.send(trade);
            input.advance_to((trade.time - DELAY).max(*input.time()));
            input.flush();
            worker.step();
        });
        black_box(total.get());
    });
}

criterion_group!(benches, push);
criterion_main!(benches);
