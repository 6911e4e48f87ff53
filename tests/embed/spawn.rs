//! `spawn`: however a job ends, all of its threads do, and there is one cause.

use crate::{PATIENCE, SCHEDULES, Schedule, assert_mentions, eventually};
use crossbeam::channel::{Receiver, Sender, bounded, unbounded};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use streamflow::metrics::Phase;
use streamflow::prelude::*;
use streamflow::{Error, ErrorKind, JobHandle};

fn windows(schedule: Schedule) -> (Sender<i64>, Receiver<u64>, JobHandle) {
    let ((times, input), (output, counts)) = (unbounded(), unbounded());
    let job = pipeline!(move || {
        source(input)
            .event_time(|time: &i64| *time)
            .watermark(secs(0), Late::Fail)
            .key_by(|_| 0)
            .window(tumbling(millis(10)))
            .count()
            .map(|count| count.value)
            .sink(output)
    });
    (times, counts, schedule.apply(job).spawn().unwrap())
}

#[test]
fn drain_reads_what_was_sent_and_closes_the_windows() {
    for schedule in SCHEDULES {
        let (times, counts, job) = windows(schedule);
        (0..1005).for_each(|time| times.send(time).unwrap());
        job.drain();
        job.join().unwrap();
        assert_eq!(counts.iter().sum::<u64>(), 1005);
    }
}

#[test]
fn stop_leaves_the_windows_open() {
    for schedule in SCHEDULES {
        let (times, counts, job) = windows(schedule);
        [1, 2, 15].into_iter().for_each(|time| times.send(time).unwrap());
        assert_eq!(counts.recv_timeout(PATIENCE), Ok(2));
        let metrics = job.metrics();
        job.stop();
        job.join().unwrap();
        assert_eq!((counts.iter().count(), metrics.snapshot().phase), (0, Phase::Stopped));
    }
}

#[test]
fn cancel_is_an_error_and_leaves_an_existing_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.txt");
    std::fs::write(&path, "before").unwrap();
    let job = pipeline! { source(0..u64::MAX).filter(|n| n % 9973 == 0).sink(file(&path).lines()) }
        .spawn()
        .unwrap();
    job.cancel();
    assert_eq!(job.join().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "before");
}

#[test]
fn a_job_that_cannot_start_fails_in_spawn() {
    let job = pipeline! { source(file("no/such/file").lines()).discard() };
    assert_mentions(job.spawn().unwrap_err(), &["no/such/file"]);
}

#[test]
fn a_blocked_iterator_or_sink_does_not_keep_a_job_alive() {
    let (_silent, items) = std::sync::mpsc::channel::<u8>();
    let job = pipeline! { source(iter(items).live()).at_end().count().collect() }.spawn().unwrap();
    job.drain();
    assert_eq!(job.join().unwrap(), [0]);

    let (output, unread) = bounded(1);
    let job = pipeline! { source(0..10).sink(output) }.spawn().unwrap();
    eventually(|| unread.is_full());
    drop(job);
    assert_eq!(unread.iter().collect::<Vec<_>>(), [0]);
}

#[test]
fn a_live_iterator_is_not_read_ahead_while_its_job_drains() {
    let (taken, (output, results)) = (Arc::new(AtomicUsize::new(0)), bounded(0));
    let counter = Arc::clone(&taken);
    let items = iter(std::iter::repeat_with(move || counter.fetch_add(1, SeqCst))).live();
    let job = pipeline! { source(items).sink(output) }.batch_size(64).spawn().unwrap();
    eventually(|| taken.load(SeqCst) > 1024);
    job.drain();
    let delivered = results.iter().count();
    job.join().unwrap();
    eventually(|| Arc::strong_count(&taken) == 1);
    assert!(taken.load(SeqCst) <= delivered + 1, "{taken:?} were taken, and {delivered} delivered");
}

#[test]
fn the_panic_of_a_live_iterator_is_the_jobs_error() {
    let job = pipeline! { source(iter((0..).map(|n: u8| 6 / (2 - n))).live()).collect() };
    assert_mentions(job.run().unwrap_err(), &["`source`", "divide by zero"]);
}

/// Counts the threads that have run a closure and are still alive.
#[derive(Clone, Default)]
struct Threads(Arc<(AtomicUsize, AtomicUsize)>);

struct Departure(Threads);

impl Drop for Departure {
    fn drop(&mut self) {
        self.0.0.1.fetch_add(1, SeqCst);
    }
}

impl Threads {
    fn note(&self) {
        thread_local!(static NOTED: RefCell<Option<Departure>> = const { RefCell::new(None) });
        NOTED.with_borrow_mut(|noted| {
            noted.get_or_insert_with(|| {
                self.0.0.fetch_add(1, SeqCst);
                Departure(self.clone())
            });
        });
    }

    fn seen(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    fn alive(&self) -> usize {
        self.seen() - self.0.1.load(SeqCst)
    }
}

struct Breaks(Threads);

impl Sink<(u64, u64)> for Breaks {
    fn write(&mut self, _: (u64, u64)) -> Result<(), Error> {
        if self.0.seen() == 3 { Err(Error::new("the disk is full")) } else { Ok(()) }
    }
}

/// An endless job on three threads, which panics once it has used all of them if it `panics`.
fn busy(threads: &Threads, panics: bool, sink: impl Sink<(u64, u64)> + Send + 'static) -> JobHandle {
    let threads = threads.clone();
    let job = pipeline!(move || {
        source(0..u64::MAX)
            .inspect(|_| threads.note())
            .inspect(|_| assert!(!panics || threads.seen() < 3, "enough"))
            .key_by(|n| n % 64)
            .count()
            .sink(sink)
    });
    Schedule::fixed(3, 256).apply(job).spawn().unwrap()
}

struct Ignores;

impl<T> Sink<T> for Ignores {
    fn write(&mut self, _: T) -> Result<(), Error> {
        Ok(())
    }
}

#[test]
fn a_panic_ends_every_thread_with_one_cause() {
    let threads = Threads::default();
    let error = busy(&threads, true, Ignores).join().unwrap_err();
    assert_eq!((error.kind(), threads.seen(), threads.alive()), (ErrorKind::Panic, 3, 0));
    assert_mentions(error, &["`inspect`", "enough"]);
}

#[test]
fn a_sink_error_ends_every_thread_with_one_cause() {
    let threads = Threads::default();
    let job = busy(&threads, false, Breaks(threads.clone()));
    let (metrics, error) = (job.metrics(), job.join().unwrap_err());
    assert_eq!((threads.seen(), threads.alive()), (3, 0));
    assert_eq!(metrics.snapshot().phase, Phase::Failed(error.to_string()));
    assert_mentions(error, &["`sink`", "the disk is full"]);
}

#[test]
fn a_dropped_handle_ends_every_thread_with_one_cause() {
    let threads = Threads::default();
    let job = busy(&threads, false, Ignores);
    let metrics = job.metrics();
    eventually(|| threads.seen() == 3);
    drop(job);
    assert_eq!((threads.alive(), metrics.snapshot().phase), (0, Phase::Cancelled));
}

#[test]
fn a_handle_that_is_dropped_while_it_drains_waits_for_that() {
    let (times, counts, job) = windows(Schedule::DEFAULT);
    times.send(1).unwrap();
    job.drain();
    drop(job);
    assert_eq!(counts.try_recv(), Ok(1));
}

#[test]
fn a_job_shares_the_pool_that_it_is_given() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "theirs".into());
    let (pool, (names, seen)) = (Arc::new(pool.build().unwrap()), bounded(1));
    let job = pipeline!(move || {
        source(0..u64::MAX)
            .filter_map(|_| {
                std::thread::current().name().filter(|name| *name != "streamflow").map(str::to_owned)
            })
            .for_each(|name| drop(names.try_send(name)))
    });
    let job = job.thread_pool(pool.clone()).parallelism(8).batch_size(64).spawn().unwrap();
    assert_eq!(seen.recv_timeout(PATIENCE).as_deref(), Ok("theirs"));
    assert_eq!(pool.install(|| 7), 7);
    assert!(!job.is_finished());
}

#[test]
#[cfg(unix)]
fn ctrl_c_drains_a_job_that_asked_for_it_and_kills_once_that_is_over() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    const NAME: &str = "spawn::ctrl_c_drains_a_job_that_asked_for_it_and_kills_once_that_is_over";
    if std::env::var_os("IS_THE_CHILD").is_some() {
        let (_open, numbers) = unbounded::<u8>();
        let job = pipeline! { source(numbers).at_end().count().collect() };
        let job = job.on_ctrl_c(streamflow::Shutdown::Drain).spawn().unwrap();
        eprintln!("started");
        assert_eq!(job.join().unwrap(), [0]);
        let mut job =
            pipeline! { source(input::<u8>()).discard() }.on_ctrl_c(Shutdown::Drain).open().unwrap();
        eprintln!("opened");
        eventually(|| job.push(0).is_err());
        eprintln!("{:?}", job.finish());
        return std::thread::sleep(PATIENCE);
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args([NAME, "--exact", "--nocapture"]).env("IS_THE_CHILD", "1");
    let mut child = child.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    for expected in ["started", "opened", "Ok(())"] {
        assert_eq!(lines.next().unwrap().unwrap(), expected);
        assert!(
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
        );
    }
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}

#[test]
fn drain_and_stop_read_what_waits_in_any_channel() {
    for how in [Shutdown::Drain, Shutdown::Stop] {
        let ((first, ours), (second, theirs)) = (unbounded(), std::sync::mpsc::channel());
        (0..5000).for_each(|n| assert!(first.send(n).is_ok() && second.send(n).is_ok()));
        let job = pipeline! { source(ours).map(|n: u32| n).union(source(theirs)).collect() }.spawn().unwrap();
        job.control().shut_down(how);
        assert_eq!(job.join().unwrap().len(), 10_000);
        assert!(second.send(0).is_err());
    }
}

#[test]
fn drain_waits_for_preloaded_rules() {
    let (sender, records) = unbounded();
    sender.send(()).unwrap();
    let job = pipeline!({
        let rules = source(0..200_000).broadcast(0, |seen, _| *seen += 1).preload();
        source(records).connect(rules).process((), |_, (), ctx| ctx.emit(*ctx.broadcast())).collect()
    });
    job.control().drain();
    assert_eq!(job.run().unwrap(), [200_000]);
}
