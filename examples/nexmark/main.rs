//! The Nexmark queries q0 to q22, on the events of an auction site. It prints the rate of each.
//!
//!     cargo run --release --example nexmark -- --events 2000000
//!     cargo run --release --example nexmark -- --events 2000000 --parallelism 1 q5 q19
//!
//! The queries are those of <https://github.com/nexmark/nexmark>. The events are made before the clock starts,
//! and take about 400 bytes each. Results borrow their text from the events and, except for q10, are counted and
//! dropped. So a rate is that of the query alone, and cannot be compared with one that includes generating or
//! serializing events.

mod events;
mod joins;
mod reports;
mod stateless;
#[cfg(test)]
mod tests;
mod windows;

use clap::Parser;
use nexmark::config::NexmarkConfig;
use std::hint::black_box;
use std::time::Instant;
use streamflow::prelude::*;
use streamflow::{Error, JobOptions};

/// Times the Nexmark queries.
#[derive(Parser)]
struct Arguments {
    /// The queries to run; all of them by default
    #[arg(value_name = "QUERY", value_parser = query_number)]
    queries: Vec<u8>,

    /// How many events to generate
    #[arg(long, default_value_t = 20_000)]
    events: usize,

    #[command(flatten)]
    job: JobOptions,
}

const LAST_QUERY: u8 = 22;

fn query_number(name: &str) -> Result<u8, String> {
    let number = name.trim_start_matches('q').parse().ok();
    number.filter(|number| *number <= LAST_QUERY).ok_or(format!("the queries are q0 to q{LAST_QUERY}"))
}

/// Counts results, and keeps the compiler from optimizing them away.
struct Tally<'a>(&'a mut u64);

impl<T> Sink<T> for Tally<'_> {
    fn write(&mut self, result: T) -> Result<(), Error> {
        black_box(result);
        *self.0 += 1;
        Ok(())
    }
}

fn main() -> Result<(), Error> {
    let Arguments { mut queries, events: count, job: options } = Arguments::parse();
    if queries.is_empty() {
        queries.extend(0..=LAST_QUERY);
    }
    // By default the events would start now, and each run would have other windows.
    let events = &events::generate(NexmarkConfig { base_time: 0, ..NexmarkConfig::default() }, count);
    let side_input = &stateless::side_input();
    let folder = tempfile::tempdir()?;

    println!("query  million events a second     results");
    for query in queries {
        let mut results = 0;
        let out = Tally(&mut results);
        let start = Instant::now();
        match query {
            0 => stateless::q0(events, out).options(&options).run(),
            1 => stateless::q1(events, out).options(&options).run(),
            2 => stateless::q2(events, out).options(&options).run(),
            3 => joins::q3(events, out).options(&options).run(),
            4 => joins::q4(events, out).options(&options).run(),
            5 => windows::q5(events, out).options(&options).run(),
            6 => joins::q6(events, out).options(&options).run(),
            7 => windows::q7(events, out).options(&options).run(),
            8 => windows::q8(events, out).options(&options).run(),
            9 => joins::q9(events, out).options(&options).run(),
            10 => stateless::q10(events, folder.path()).options(&options).run(),
            11 => windows::q11(events, out).options(&options).run(),
            12 => windows::q12(events, out).options(&options).run(),
            13 => stateless::q13(events, side_input, out).options(&options).run(),
            14 => stateless::q14(events, out).options(&options).run(),
            15 => reports::q15(events, out).options(&options).run(),
            16 => reports::q16(events, out).options(&options).run(),
            17 => reports::q17(events, out).options(&options).run(),
            18 => reports::q18(events, out).options(&options).run(),
            19 => reports::q19(events, out).options(&options).run(),
            20 => joins::q20(events, out).options(&options).run(),
            21 => stateless::q21(events, out).options(&options).run(),
            22 => stateless::q22(events, out).options(&options).run(),
            _ => unreachable!("`query_number` allows no other"),
        }?;
        let rate = count as f64 / start.elapsed().as_secs_f64() / 1e6;
        let results = if query == 10 { "in files".to_owned() } else { results.to_string() };
        println!("q{query:<4}{rate:>25.2}{results:>12}");
    }
    Ok(())
}
