//! No allocation per record, and memory that follows live state. `--nocapture` shows the figures.

mod allocations;
#[path = "../common/mod.rs"]
mod common;
mod heap;
mod peak;
