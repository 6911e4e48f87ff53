//! What a step costs: chains of 1, 4 and 16 steps, on one thread, written four ways.
#![allow(missing_docs, reason = "`criterion_group!` makes a public function")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use std::hint::black_box;
use streamflow::prelude::*;

const RECORDS: u64 = 1_000_000;

fn stir(x: u64) -> u64 {
    (x ^ x >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn shift(x: u64) -> u64 {
    x.rotate_left(17).wrapping_add(1)
}

/// Passes all but one record in 256.
fn keep(x: &u64) -> bool {
    *x as u8 != 0
}

/// A step that is called through a pointer for each record, as in most stream processors.
type Operator<'a> = Box<dyn FnMut(u64) + 'a>;

/// One step in the style `$way`, in front of `$next`.
macro_rules! step {
    (hand, map $f:ident, $x:ident) => {
        let $x = $f($x);
    };
    (hand, filter $f:ident, $x:ident) => {
        if !$f(&$x) {
            continue;
        }
    };
    (boxed, map $f:ident, $next:ident) => {
        Box::new(move |x| $next($f(x)))
    };
    (boxed, filter $f:ident, $next:ident) => {
        Box::new(move |x| {
            if $f(&x) {
                $next(x)
            }
        })
    };
}

/// A function that times one chain. Each way must give the same digest, which depends on the order.
macro_rules! chain {
    ($name:ident: $($kind:ident($f:ident)).+) => {
        fn $name(criterion: &mut Criterion) {
            let digest = |digest: &mut u64, x: u64| *digest = digest.rotate_left(1) ^ x;
            let fused = |numbers: &[u64]| {
                let mut result = 0;
                let job = pipeline! { source(numbers).map(|x| *x) $(.$kind($f))+ .for_each(|x| digest(&mut result, x)) };
                job.parallelism(1).run().expect("nothing in it can fail");
                result
            };
            let hand = |numbers: &[u64]| {
                let mut result = 0;
                for &x in numbers {
                    $(step!(hand, $kind $f, x);)+
                    digest(&mut result, x);
                }
                result
            };
            let iterator = |numbers: &[u64]| {
                let mut result = 0;
                numbers.iter().copied() $(.$kind($f))+ .for_each(|x| digest(&mut result, x));
                result
            };
            let boxed = |numbers: &[u64]| {
                let mut result = 0;
                let steps: &[for<'a> fn(Operator<'a>) -> Operator<'a>] = &[$(|mut next| step!(boxed, $kind $f, next)),+];
                let sink: Operator<'_> = Box::new(|x| digest(&mut result, x));
                numbers.iter().copied().for_each(steps.iter().rev().fold(sink, |next, step| black_box(step(next))));
                result
            };
            compare(criterion, stringify!($name), [("pipeline", &fused), ("hand", &hand), ("iterator", &iterator), ("boxed", &boxed)]);
        }
    };
}

type Way<'a> = (&'a str, &'a dyn Fn(&[u64]) -> u64);

fn compare(criterion: &mut Criterion, chain: &str, ways: [Way<'_>; 4]) {
    let numbers: Vec<u64> = (0..RECORDS).map(stir).collect();
    let mut group = criterion.benchmark_group(chain);
    group.throughput(Throughput::Elements(RECORDS));
    for (name, way) in ways {
        assert_eq!(way(&numbers), ways[0].1(&numbers), "{name} gives another answer");
        group.bench_function(name, |bencher| bencher.iter(|| way(black_box(&numbers))));
    }
    group.finish();
}

chain!(steps_1: map(stir));
chain!(steps_4: map(stir).filter(keep).map(shift).map(stir));
chain!(steps_16:
    map(stir).filter(keep).map(shift).map(stir).map(stir).filter(keep).map(shift).map(stir)
    .map(stir).filter(keep).map(shift).map(stir).map(stir).filter(keep).map(shift).map(stir)
);

criterion_group!(fusion, steps_1, steps_4, steps_16);
criterion_main!(fusion);
