//! A command-line tool with a flag of its own, the job's options, a progress bar and Ctrl-C.
//!
//!     cargo run --release --example cli -- --below 1000000000 --parallelism 2 --status-page 0
//!
//! Ctrl-C prints the counts so far, and a second one ends the process.

use clap::Parser;
use streamflow::JobOptions;
use streamflow::prelude::*;

/// Counts the primes that end in each digit.
#[derive(Parser)]
struct Arguments {
    /// Try every number below this one
    #[arg(long, default_value_t = 1_000_000)]
    below: u64,

    #[command(flatten)]
    job: JobOptions,
}

fn is_prime(number: u64) -> bool {
    (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

fn main() -> Result<(), streamflow::Error> {
    let Arguments { below, job: options } = Arguments::parse();
    let mut counts = pipeline! {
        source(2..below).filter(|n| is_prime(*n)).key_by(|prime| prime % 10).at_end().count().collect()
    }
    .progress_bar()
    .on_ctrl_c(Shutdown::Drain)
    // Last, so that `--progress-bar=false` overrides the default above.
    .options(&options)
    .run()?;

    counts.sort_unstable();
    for (digit, count) in counts {
        println!("{digit}: {count}");
    }
    Ok(())
}
