//! Times every step, window, aggregate and format beside a plain loop that gives the same results.
//!
//!     cargo bench --bench breadth -- --quick                    # everything
//!     cargo bench --bench breadth -- --quick 'session.*/1000$'  # case/input/way/records, as a pattern
//!
//! It ends with each way's time as a multiple of the loop's. With `--test`, each is run just once.

#[macro_use]
mod suite;

mod digest;
mod ends;
mod formats;
mod input;
mod plain;
mod report;
mod shapes;
mod sql;
mod steps;

fn main() {
    let mut suite = suite::Suite::new();
    steps::time(&mut suite);
    shapes::time(&mut suite);
    sql::time(&mut suite);
    ends::time(&mut suite);
    formats::time(&mut suite);
    suite.finish();
}
