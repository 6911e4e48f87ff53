//! A spawned job between two channels: its latency beside a bare thread's, and what idling, stopping and a slow
//! sink cost.

use crossbeam::channel::{Receiver, Sender, bounded};
use std::thread;
use std::time::{Duration, Instant};
use streamflow::prelude::*;
use streamflow::{Error, JobHandle};

const GAP: Duration = Duration::from_micros(10);
const RECORDS: u32 = 100_000;
const RUNS: usize = 9;

fn relay<T: Send + 'static>(input: Receiver<T>, output: Sender<T>) -> Result<JobHandle, Error> {
    pipeline! { source(input).sink(output) }.spawn()
}

/// The median and the 99th percentile. One thread both sends and receives, so the relay has a core of its own.
fn latency<R>(start_relay: impl FnOnce(Receiver<Instant>, Sender<Instant>) -> R) -> [Duration; 2] {
    let ((sender, input), (output, receiver)) = (bounded(1024), bounded(1024));
    let _relay = start_relay(input, output);
    let (start, mut sent, mut latencies) = (Instant::now(), 0, Vec::with_capacity(RECORDS as usize));
    while latencies.len() < RECORDS as usize {
        if sent < RECORDS && start.elapsed() >= GAP * sent && sender.try_send(Instant::now()).is_ok() {
            sent += 1;
        }
        latencies.extend(receiver.try_iter().map(|at| at.elapsed()));
    }
    latencies.sort_unstable();
    [50, 99].map(|percent| latencies[latencies.len() * percent / 100])
}

fn median(runs: impl Iterator<Item = Duration>) -> Duration {
    let mut runs: Vec<_> = runs.collect();
    runs.sort_unstable();
    runs[runs.len() / 2]
}

/// The process's CPU time, and its peak memory in kB.
fn usage() -> (Duration, i64) {
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (time(usage.ru_utime) + time(usage.ru_stime), usage.ru_maxrss)
}

fn main() -> Result<(), Error> {
    let (output, slow) = bounded(16);
    let job = pipeline! { source(0..u64::MAX).key_by(|n| n % 100).count().sink(output) }.spawn()?;
    for seconds in 1..=3 {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(1) {
            slow.iter().take(100).for_each(drop);
            thread::sleep(Duration::from_millis(1));
        }
        println!("slow sink: peak memory {} kB after {seconds} s", usage().1);
    }
    let start = Instant::now();
    drop(job);
    println!("cancelling while the sink is full: {:?}", start.elapsed());

    let bare = |input: Receiver<_>, output: Sender<_>| {
        thread::spawn(move || input.iter().try_for_each(|at| output.send(at)))
    };
    let runs: Vec<_> = (0..RUNS).map(|_| [latency(bare), latency(relay)]).collect();
    for (index, name) in ["bare thread", "streamflow"].into_iter().enumerate() {
        let [p50, p99] = [0, 1].map(|percentile| median(runs.iter().map(|run| run[index][percentile])));
        println!("{name}: latency p50 {p50:?}, p99 {p99:?}");
    }

    let ((sender, input), (output, _receiver)) = (bounded(1), bounded(1));
    let job = relay(input, output)?;
    sender.send(0).map_err(Error::new)?;
    let (before, start) = (usage().0, Instant::now());
    thread::sleep(Duration::from_secs(3));
    println!("idle: {:.4}% of a core", 100.0 * (usage().0 - before).div_duration_f64(start.elapsed()));
    let start = Instant::now();
    job.stop();
    job.join()?;
    println!("stopping while the source is silent: {:?}", start.elapsed());
    Ok(())
}
