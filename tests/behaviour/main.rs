//! What a user can count on: time, failures, live input, and where the macro may be written.
//!
//! No test depends on speed. One that waits does so for an event, and gives up only after a minute.

#[path = "../common/mod.rs"]
mod common;
mod errors;
mod files;
mod live;
mod script;
mod setup;
mod syntax;
mod watermarks;

use common::{Schedule, assert_mentions};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);

const SCHEDULES: [Schedule; 4] =
    [Schedule::DEFAULT, Schedule::fixed(1, 1), Schedule::fixed(3, 2), Schedule::rotating(2, 1)];
