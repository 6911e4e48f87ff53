//! What checkpoints cost a workload, from pairs of runs with and without them.

use std::time::Instant;
use streamflow::prelude::*;
use streamflow::time::Interval;
use workloads::Args;

const PAIRS: usize = 15;

pub fn report<J: Durable<Output = crate::Checksum>>(args: &Args, every: Interval, job: impl Fn() -> J) {
    let time = |job: J| {
        let start = Instant::now();
        let checksum = job.parallelism(args.threads).run().expect("the job runs");
        (start.elapsed().as_secs_f64(), checksum)
    };
    let mut pairs = [(); PAIRS].map(|()| {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let (without, with) = (time(job()), time(job().checkpoint(folder.path(), every)));
        assert_eq!(without.1, with.1);
        (with.0 / without.0, without.0)
    });
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [low, median, high] = [1, 2, 3].map(|quarter| 100.0 * (pairs[PAIRS * quarter / 4].0 - 1.0));
    let seconds = pairs[PAIRS / 2].1;
    println!("{}: {median:+.1}% on {seconds:.2} s (quartiles {low:+.1}% and {high:+.1}%)", args.workload);
}
