//! SQL against Flink's recorded answers, and against plain Rust. `README.md` says how to add a query.

#[macro_use]
mod harness;

#[path = "../common/mod.rs"]
mod common;
mod nexmark;
mod tables;

mod queries {
    mod aggregates;
    mod expressions;
    mod functions;
    mod joins;
    mod ranking;
    mod retractions;
    mod subqueries;
    mod windows;
}
