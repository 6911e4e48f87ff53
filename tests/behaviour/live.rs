//! Endless input: results come while it is open, waiting costs nothing, and a slow sink slows it.

use crate::script::Move::{Give, Rest};
use crate::script::{Script, converse};
use crate::{PATIENCE, SCHEDULES};
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use streamflow::Error;
use streamflow::prelude::*;
use streamflow::source::{Request, Status, Wake};

/// Passes nothing on until it is flushed.
struct Buffered<T>(Vec<T>, Sender<T>);

impl<T> Sink<T> for Buffered<T> {
    fn write(&mut self, record: T) -> Result<(), Error> {
        self.0.push(record);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.0.drain(..).try_for_each(|record| self.1.send(record)).map_err(|_| Error::new("hung up"))
    }
}

/// For [`converse`]: a job that takes a channel of `i64` through a chain to a buffering sink.
macro_rules! live {
    (|$input:ident| $($chain:tt)*) => {
        |input: Receiver<i64>, output| pipeline!(move || {
            let $input = source(input);
            $($chain)*.sink(Buffered(Vec::new(), output))
        })
    };
}

#[test]
fn each_result_reaches_the_sink_while_the_channel_is_quiet() {
    for schedule in SCHEDULES {
        let rest = converse(schedule, live!(|numbers| numbers.key_by(|n| n % 2).sum(|n| *n)), |job| {
            for (number, sum) in [(1, (1, 1)), (2, (0, 2)), (3, (1, 4))] {
                job.send([number]);
                assert_eq!(job.next(), sum);
            }
        });
        assert_eq!(rest, []);
    }
}

#[test]
fn a_window_fires_on_the_record_that_closes_it_and_the_last_when_the_channel_closes() {
    for schedule in SCHEDULES {
        let job = live!(|times| times
            .event_time(|time| *time)
            .watermark(millis(5), Late::Fail)
            .key_by(|_| 0)
            .window(tumbling(millis(10)))
            .sum(|time| *time)
            .map(|sum| sum.value));
        let rest = converse(schedule, job, |job| {
            job.send([1, 14, 2, 15]);
            assert_eq!(job.next(), 3);
        });
        assert_eq!(rest, [29]);
    }
}

#[test]
fn processing_time_windows_close_with_no_further_input() {
    macro_rules! check {
        ($windows:expr, $each_in:expr) => {
            for schedule in SCHEDULES {
                let job = live!(|numbers| numbers.key_by(|n| n % 2).window($windows).count());
                let rest = converse(schedule, job, |job| {
                    job.send(0..6);
                    let mut counted = 0;
                    while counted < 6 * $each_in {
                        let count = job.next();
                        assert!(count.end - millis(1) <= Timestamp::now());
                        counted += count.value;
                    }
                });
                assert_eq!(rest, []);
            }
        };
    }
    check!(tumbling(millis(20)).processing_time(), 1);
    check!(sliding(millis(30), millis(10)).processing_time(), 3);
    check!(session(millis(20)).processing_time(), 1);
}

#[test]
fn processing_time_timers_fire_when_due_or_at_the_end() {
    for schedule in SCHEDULES {
        let job = live!(|delays| delays
            .key_by(|delay| *delay)
            .process((), |_, delay, ctx| ctx.set_timer(ctx.now() + millis(delay)))
            .on_timer(|_, time, ctx| ctx.emit((*ctx.key(), time <= Timestamp::now()))));
        let rest = converse(schedule, job, |job| {
            job.send([86_400_000, 10, 30]);
            assert_eq!([job.next(), job.next()], [(10, true), (30, true)]);
        });
        assert_eq!(rest, [(86_400_000, false)]);
    }
}

#[test]
fn a_processing_time_window_feeds_another() {
    for schedule in SCHEDULES {
        let job = live!(|numbers| numbers
            .key_by(|n| *n)
            .window(tumbling(millis(10)).processing_time())
            .sum(|n| *n)
            .window_all(tumbling(millis(25)).processing_time())
            .sum(|sum| sum.value));
        converse(schedule, job, |job| {
            job.send([7]);
            assert_eq!(job.next().value, 7);
        });
    }
}

#[test]
fn state_with_no_event_time_expires_by_the_clock() {
    for (ttl, expected) in [(millis(5), &[7, 7][..]), (days(1), &[7])] {
        let script = Script::new(1, &[Give(0, 7), Rest(30), Give(0, 7)]);
        let job = pipeline! { source(script).key_by(|n| *n).state_ttl(ttl).distinct().collect() };
        assert_eq!(job.run().unwrap(), expected);
    }
}

/// A channel that counts how often it is read.
struct Watched<'a>(Receiver<i64>, &'a AtomicUsize);

impl Source for Watched<'_> {
    type Record = i64;
    type Batch = Vec<i64>;

    fn is_bounded(&self) -> bool {
        false
    }

    fn read(&mut self, batch: &mut Vec<i64>, request: &mut Request<'_>) -> Result<Status, Error> {
        self.1.fetch_add(1, Relaxed);
        self.0.read(batch, request)
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.0.wake_on(wake);
    }
}

#[test]
fn an_idle_job_does_not_poll() {
    for schedule in SCHEDULES {
        let reads = &AtomicUsize::new(0);
        let job = |input, output| {
            pipeline!(move || {
                let timed = source(Watched(input, reads)).event_time(|time| *time);
                let keyed = timed.watermark(secs(1), Late::Fail).idle_after(millis(1)).key_by(|time| *time);
                keyed.window(session(days(1)).processing_time()).count().discard();
                keyed.distinct().sink(Buffered(Vec::new(), output))
            })
        };
        converse(schedule, job, |job| {
            job.send([1]);
            job.next();
            let before = reads.load(Relaxed);
            std::thread::sleep(Duration::from_millis(150));
            assert!(reads.load(Relaxed) - before <= 4, "{schedule:?}");
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_threads_of_an_idle_job_sleep() {
    let is_asleep = |thread: &std::path::PathBuf| {
        std::fs::read_to_string(thread.join("status")).unwrap().contains("State:\tS")
    };
    let job = live!(|numbers| numbers
        .key_by(|n| *n)
        .map_with_state((), |_, _| std::fs::canonicalize("/proc/thread-self").unwrap()));
    converse(crate::Schedule::fixed(4, 16), job, |job| {
        job.send(0..2000);
        let threads: std::collections::HashSet<_> = (0..2000).map(|_| job.next()).collect();
        let start = Instant::now();
        while !(0..100).all(|_| threads.iter().all(is_asleep)) {
            assert!(start.elapsed() < PATIENCE, "a thread keeps running");
            std::thread::sleep(Duration::from_millis(10));
        }
    });
}

#[test]
fn a_source_is_at_most_a_round_ahead_of_its_sink() {
    for schedule in &SCHEDULES[1..] {
        let (read, mut lead) = (AtomicUsize::new(0), 0);
        let job = pipeline!({
            source(iter((0..3000).inspect(|n| read.store(*n, Relaxed))))
                .key_by(|n| *n)
                .distinct()
                .for_each(|n| lead = lead.max(read.load(Relaxed) - n))
        });
        schedule.run(job).unwrap();
        assert!(lead < 100, "{schedule:?}: {lead}");
    }
}

#[test]
fn the_items_of_a_live_iterator_reach_the_sink_while_it_waits() {
    for schedule in SCHEDULES {
        let (output, echoes) = unbounded();
        let heard = echoes.clone();
        let items = std::iter::once(0)
            .chain(std::iter::from_fn(move || Some(heard.recv_timeout(PATIENCE).ok()? + 1)));
        let job = pipeline! { source(iter(items.take(5)).live()).sink(Buffered(Vec::new(), output)) };
        schedule.run(job).unwrap();
        assert_eq!(echoes.try_recv(), Ok(4));
    }
}

#[test]
fn records_wait_for_preloaded_rules() {
    fn rules_seen(rules: impl IntoSource<Record = i64>) -> impl Job<Output = Vec<i64>> {
        pipeline!(move || {
            let records = source(0..3).key_by(|n| *n);
            let rules = source(rules).broadcast(0, |sum, rule| *sum += rule).preload();
            records.connect(rules).process((), |_, _, ctx| ctx.emit(*ctx.broadcast())).collect()
        })
    }
    for schedule in SCHEDULES {
        assert_eq!(schedule.run(rules_seen(1..=100)).unwrap(), [5050; 3]);
        assert_eq!(schedule.run(rules_seen(Vec::new())).unwrap(), [0; 3]);
        let slow = Script::new(1, &[Rest(20), Give(0, 1), Give(0, 2), Rest(20)]);
        assert_eq!(schedule.run(rules_seen(slow)).unwrap(), [3; 3]);
    }
}

#[test]
fn an_untimed_broadcast_that_stays_open_does_not_hold_time() {
    for schedule in SCHEDULES {
        let job = live!(|rules| source([1_i64, 2])
            .event_time(|time| *time)
            .key_by(|time| *time)
            .connect(rules.broadcast(0, |latest, rule| *latest = rule).preload())
            .process((), |_, time, ctx| ctx.set_timer(time))
            .on_timer(|_, time, ctx| ctx.emit(time.as_millis() + ctx.broadcast())));
        converse(schedule, job, |job| {
            job.send([100]);
            assert_eq!([job.next(), job.next()], [101, 102]);
        });
    }
}
