//! A sum over results, in any order, by which each way is checked against the loop.

use crate::input::Event;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use streamflow::Error;
use streamflow::prelude::*;

#[derive(Default)]
pub struct Digest {
    sum: u64,
    finished: Arc<AtomicU64>,
}

impl Digest {
    /// The digest of what `job` gives to its sink.
    pub fn of_job(job: impl FnOnce(Self)) -> u64 {
        let finished = Arc::default();
        job(Self { sum: 0, finished: Arc::clone(&finished) });
        finished.load(Relaxed)
    }

    pub fn of_loop(work: impl FnOnce(&mut Self)) -> u64 {
        let mut digest = Self::default();
        work(&mut digest);
        digest.sum
    }

    #[inline(always)]
    pub fn add(&mut self, result: impl Row) {
        self.sum = self.sum.wrapping_add(result.weight());
    }
}

impl<T: Row> Sink<T> for Digest {
    #[inline(always)]
    fn write(&mut self, result: T) -> Result<(), Error> {
        self.add(result);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.finished.store(self.sum, Relaxed);
        Ok(())
    }
}

pub trait Row {
    fn weight(&self) -> u64;
}

#[inline(always)]
fn mix(earlier: u64, next: u64) -> u64 {
    (earlier ^ next).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

macro_rules! rows {
    ($([$($generics:tt)*] $row:ty: |$it:pat_param| $weight:expr;)+) => {$(
        impl<$($generics)*> Row for $row {
            #[inline(always)]
            fn weight(&self) -> u64 {
                let $it = self;
                $weight
            }
        }
    )+};
}

rows! {
    [] (): |_| 0;
    [] u64: |number| *number;
    [] i64: |number| *number as u64;
    [] usize: |number| *number as u64;
    [] f64: |number| number.to_bits();
    [] Timestamp: |time| time.as_millis() as u64;
    [] str: |text| (text.len() as u64) << 8 | text.as_bytes().get(8).map_or(0, |&byte| u64::from(byte));
    [] String: |text| text.as_str().weight();
    [T: Row + ?Sized] &T: |row| T::weight(row);
    [T: Row] Option<T>: |row| row.as_ref().map_or(1, T::weight);
    [T: Row] Vec<T>: |rows| rows.iter().fold(0, |sum, row| mix(sum, row.weight()));
    [const N: usize] [u64; N]: |words| words[words[0] as usize % N];
    [A: Row, B: Row] (A, B): |(a, b)| mix(a.weight() << 32, b.weight());
    [A: Row, B: Row, C: Row] (A, B, C): |(a, b, c)| mix((a, b).weight(), c.weight());
    [K: Row, P: Row] Event<K, P>: |event| (&event.key, event.value ^ event.time << 20, &event.payload).weight();
    [K: Row, V: Row] Windowed<K, V>: |result| (&result.key, result.start, &result.value).weight();
    // So the digest of a changelog is that of its final table.
    [T: Row] Change<T>: |change| match change {
        Change::Insert(row) => row.weight(),
        Change::Update { before, after } => after.weight().wrapping_sub(before.weight()),
        Change::Delete(row) => row.weight().wrapping_neg(),
    };
}
