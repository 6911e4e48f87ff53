//! Emitted code needs no prelude, and neither hides the user's names nor is misled by them.
#![no_implicit_prelude]
#![allow(dead_code)]

use ::streamflow::Job as _;

struct Ok;
struct Err;
struct Some;
struct Vec;
mod std {}
mod streamflow {}

fn main() {
    let (record, time, round, key, seed, out, offset) = (1, 2, 3, 4, 5, 6, 7);
    let job = ::streamflow::pipeline! {
        source(0..2)
            .map(|n| n + record + time + round + offset)
            .key_by(|_| key + seed + out)
            .sum(|n| *n)
            .collect()
    };
    ::std::assert_eq!(job.run().unwrap(), [(15, 13), (15, 27)]);
}
