//! A child process is killed at random moments, and its files end up as if it never had been.

use crate::Event;
use crate::common::kills::Killer;
use crate::site::{Site, child_job};
use std::time::Duration;
use streamflow::prelude::*;

#[test]
fn a_job_that_is_killed_writes_what_it_otherwise_would() {
    let dawdle = |event: &Event| {
        if event.value == 0 {
            std::thread::sleep(Duration::from_millis(4));
        }
    };
    if let Some(job) = child_job(dawdle) {
        return job.checkpoint("checkpoints", millis(2)).run().unwrap();
    }
    let mut killer = Killer::seeded();
    while !killer.has_done_enough() {
        for is_endless in [false, true] {
            let site = Site::new(tempfile::tempdir().unwrap(), (killer.random.u64(..), 20_000), is_endless);
            let look = || assert!(site.is_right_so_far());
            killer.run_to_the_end(Duration::from_millis(40), |child| site.send(child), look);
            assert!(site.is_complete(), "the output differs after {} kills", killer.kills);
        }
    }
    println!("{} kills", killer.kills);
}
