//! Sources and sinks in memory, async calls, and a thread to compare a job's start with.

use crate::digest::Digest;
use crate::input::{EVEN, Event, SIZES};
use crate::suite::{LOOP, Suite, Way, by_loop, by_running};
use crossbeam::channel::Sender;
use futures_util::StreamExt;
use std::thread;
use streamflow::prelude::*;

const CAPACITY: usize = 1024;

fn add_all(events: impl IntoIterator<Item = Event>, out: &mut Digest) {
    events.into_iter().for_each(|event| out.add(event));
}

/// Times the source that `$source` makes of `$events`, beside a loop over `$items`.
macro_rules! source_case {
    ($suite:ident, $name:literal, |$events:ident| $source:expr, $items:expr) => {{
        let mut ways = vec![by_loop(|$events: &'static [Event], out| add_all($items, out))];
        ways.extend(by_running(|$events: &'static [Event], out| {
            let made = $source;
            pipeline!(move || { source(made).sink(out) })
        }));
        $suite.time($name, &[EVEN], &ways);
    }};
}

/// The receiving end of a channel that a thread is filling.
fn fed<S: Send + 'static, R>(events: &'static [Event], (sender, receiver): (S, R), send: fn(&S, Event)) -> R {
    thread::spawn(move || events.iter().for_each(|event| send(&sender, *event)));
    receiver
}

pub fn time(suite: &mut Suite) {
    time_sources(suite);
    time_sinks(suite);
    time_calls(suite);
    suite.time_one(("start", "nothing", SIZES[0]), LOOP, || || 0);
    suite.time_one(("start", "nothing", SIZES[0]), "spawn", || || thread::spawn(|| 0).join().unwrap());
}

fn time_sources(suite: &mut Suite) {
    let numbered = |n| Event { key: n as u64, value: 1, time: 2, payload: () };
    let crossbeam = |events| fed(events, crossbeam::channel::bounded(CAPACITY), |to, e| to.send(e).unwrap());
    let std = |events| fed(events, std::sync::mpsc::sync_channel(CAPACITY), |to, e| to.send(e).unwrap());
    let tokio =
        |events| fed(events, tokio::sync::mpsc::channel(CAPACITY), |to, e| to.blocking_send(e).unwrap());
    let blocking =
        |mut from: tokio::sync::mpsc::Receiver<_>| std::iter::from_fn(move || from.blocking_recv());

    source_case!(suite, "source/vec", |events| events.to_vec(), Vec::from(events));
    source_case!(suite, "source/iter", |events| iter(events.iter().copied()), events.iter().copied());
    source_case!(suite, "source/live iter", |events| iter(events.iter().copied()).live(), crossbeam(events));
    source_case!(suite, "source/crossbeam", |events| crossbeam(events), crossbeam(events));
    source_case!(suite, "source/std channel", |events| std(events), std(events));
    source_case!(suite, "source/tokio channel", |events| tokio(events), blocking(tokio(events)));
    source_case!(
        suite,
        "source/range into_source",
        |events| pipeline!(move || { source(0..events.len()).map(numbered).into_source() }),
        (0..events.len()).map(numbered)
    );
}

fn time_sinks(suite: &mut Suite) {
    let digest = |events: Vec<Event>| Digest::of_loop(|out| add_all(events, out));
    let collect =
        |events: &'static [Event]| pipeline! { source(events).map(|e| Event { key: 1, ..*e }).collect() };
    let ways: [Way<'_, Event>; 3] = [
        (LOOP, Box::new(|events| digest(events.iter().map(|e| Event { key: 1, ..*e }).collect()))),
        ("run on 1", Box::new(|events| digest(collect(events).parallelism(1).run().unwrap()))),
        ("run", Box::new(|events| digest(collect(events).run().unwrap()))),
    ];
    suite.time("sink/collect", &[EVEN], &ways);

    let drained = |send: &dyn Fn(Sender<Event>)| {
        let (sender, receiver) = crossbeam::channel::bounded(CAPACITY);
        let digest = thread::spawn(|| Digest::of_loop(|out| add_all(receiver, out)));
        send(sender);
        digest.join().unwrap()
    };
    let send =
        |events: &'static [Event], to: Sender<Event>| pipeline! { source(events).map(|e| *e).sink(to) };
    let ways: [Way<'_, Event>; 3] = [
        (LOOP, Box::new(|events| drained(&|to| events.iter().for_each(|e| to.send(*e).unwrap())))),
        ("run on 1", Box::new(|events| drained(&|to| send(events, to).parallelism(1).run().unwrap()))),
        ("run", Box::new(|events| drained(&|to| send(events, to).run().unwrap()))),
    ];
    suite.time("sink/crossbeam", &[EVEN], &ways);
}

/// Both make a task of each call, a hundred at a time. One record in ten is a call, since each takes so long.
fn time_calls(suite: &mut Suite) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
    let _inside = runtime.enter();
    let call = |event: Event| async move { (event.key, event.value) };
    let tenth = |events: &'static [Event]| &events[..events.len() / 10];
    let mut ways = vec![by_loop(|events, out| {
        let calls = futures_util::stream::iter(tenth(events)).map(|event| tokio::spawn(call(*event)));
        runtime.block_on(calls.buffered(100).for_each(|result| {
            out.add(result.unwrap());
            std::future::ready(())
        }));
    })];
    ways.extend(by_running(|events, out| {
        let events = tenth(events);
        pipeline!(move || { source(events).map(|event| *event).map_async(call).sink(out) })
    }));
    suite.time("step/map_async", &[EVEN], &ways);
}
