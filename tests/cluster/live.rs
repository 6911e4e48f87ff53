//! An endless job, whose input only process 0 has, and which any process can shut down.

use crate::common::assert_mentions;
use crate::site::{Peer, Shape, Site, TIMEOUT, wait_for};
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::{fs, thread};
use streamflow::prelude::*;

const THREE: Shape = Shape(&[1, 2, 1], None);

#[test]
fn any_process_can_save_stop_drain_or_cancel_the_job() {
    if let Some(peer) = Peer::here() {
        let job = pipeline!(move || {
            #![cluster]
            let all = source(file("log.txt").follow().lines()).map(|line| line.parse::<u64>().unwrap());
            let recent = all.key_by(|n| n % 10).window(tumbling(millis(50)).processing_time()).count();
            recent.map(|count| count.value).sink(file("recent.txt").lines());
            all.key_by(|n| n % 10).at_end().sum(|n| *n).at_end().sum(|(_, sum)| *sum).collect()
        });
        let job = peer.join(job).checkpoint("checkpoints", millis(20)).spawn().unwrap();
        if peer.cluster.index() == 2 {
            wait_for("the word", || Path::new("now").exists());
            assert!(job.savepoint().unwrap().exists());
            let how =
                [Shutdown::Stop, Shutdown::Cancel, Shutdown::Drain][peer.case.parse::<usize>().unwrap()];
            job.control().shut_down(how);
        }
        return peer.report(job.join());
    }
    let mut site = Site::new();
    let mut log = fs::File::create(site.path("log.txt")).unwrap();
    for life in 0..3_u64 {
        site.case = life.to_string();
        let processes = site.start(THREE);
        log.write_all((0..100).map(|n| format!("{n}\n")).collect::<String>().as_bytes()).unwrap();
        let recent = || fs::read_to_string(site.path("recent.txt")).unwrap_or_default();
        wait_for("the timers", || {
            recent().lines().map(|count| count.parse::<u64>().unwrap()).sum::<u64>() == 100 * (life + 1)
        });
        if life == 0 {
            // A cluster with nothing to do neither loses its peers nor spins.
            let before = processes[1].cpu_ticks();
            thread::sleep(TIMEOUT * 4 / 3);
            assert!(processes[1].cpu_ticks() - before < 40);
        }
        site.write("now", "");
        let outcomes: Vec<_> = processes.into_iter().map(|process| process.outcome()).collect();
        match life {
            0 => assert_eq!(outcomes, [Ok(json!([])), Ok(json!([])), Ok(json!([]))]),
            1 => {
                outcomes.into_iter().for_each(|outcome| assert_mentions(outcome.unwrap_err(), &["Cancelled"]))
            }
            _ => assert_eq!(outcomes, [Ok(json!([3 * 4950])), Ok(json!([])), Ok(json!([]))]),
        }
        fs::remove_file(site.path("now")).unwrap();
    }
}
