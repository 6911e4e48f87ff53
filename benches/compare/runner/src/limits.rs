//! What bounds a workload: how fast its input can be read at all, and how much of its work is serial.

use std::fs::File;
use std::hint::black_box;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::thread;
use std::time::Instant;
use streamflow::Job;
use workloads::Args;

const CACHE_LINE: usize = 64;
const BLOCK: u64 = 256 << 10;

/// An input that can be read without being used.
pub trait Skim: Copy + Send {
    /// Brings one of so many `parts` into the cache.
    fn skim(self, part: usize, parts: usize);
}

impl<T: Copy + Sync> Skim for &[T] {
    fn skim(self, part: usize, parts: usize) {
        let own = self.chunks(self.len().div_ceil(parts)).nth(part).unwrap_or_default();
        own.iter().step_by((CACHE_LINE / size_of::<T>()).max(1)).for_each(|record| _ = black_box(*record));
    }
}

impl<T: Copy + Sync> Skim for &(Vec<T>, Vec<T>) {
    fn skim(self, part: usize, parts: usize) {
        [&self.0, &self.1].into_iter().for_each(|side| side.as_slice().skim(part, parts));
    }
}

impl Skim for &Path {
    fn skim(self, part: usize, parts: usize) {
        let (mut file, mut block) = (File::open(self).expect("the input exists"), vec![0; BLOCK as usize]);
        for index in (part as u64..).step_by(parts) {
            if file
                .seek(SeekFrom::Start(index * BLOCK))
                .and_then(|_| file.read(&mut block))
                .expect("it reads")
                == 0
            {
                break;
            }
        }
    }
}

/// Prints the job's share of the speed of only reading, and its serial fraction.
pub fn report<I: Skim, J: Job>(args: &Args, input: I, job: impl FnOnce(I) -> J) {
    let (threads, start) = (args.threads, Instant::now());
    thread::scope(|scope| (0..threads).for_each(|part| _ = scope.spawn(move || input.skim(part, threads))));
    let reading = start.elapsed();

    let job = job(input).parallelism(threads);
    let metrics = job.metrics();
    job.run().expect("the job runs");
    let end = metrics.snapshot();
    // Fused rounds say nothing of how the stages would scale.
    let serial = end.elapsed - end.busy_fused - end.busy_shared;
    let work = serial + end.busy_shared * threads as u32;
    println!(
        r#"{{"workload":"{}","share_of_reading":{:.3},"serial_fraction":{:.4},"share_fused":{:.2}}}"#,
        args.workload,
        reading.div_duration_f64(end.elapsed),
        serial.div_duration_f64(work),
        end.busy_fused.div_duration_f64(end.elapsed),
    );
}
