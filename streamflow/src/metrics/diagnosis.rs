//! Answers "why has this window not fired?" in words.

use super::{Hold, Snapshot, SplitStatus, StepMetrics};
use crate::time::{Timestamp, millis};

impl Snapshot {
    /// Says what `step` is waiting for, if it holds windows or timers that have not fired.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let mut job = pipeline! {
    ///     source(input::<i64>())
    ///         .event_time(|time| *time)
    ///         .watermark(secs(5), Late::Fail)
    ///         .window_all(tumbling(minutes(1)))
    ///         .count()
    ///         .name("counts")
    ///         .discard()
    /// }
    /// .open()?;
    /// job.push(30_000)?;
    /// let now = job.snapshot();
    /// let reason = now.why_waiting(now.step("counts").unwrap()).unwrap();
    /// assert!(reason.contains("a record with a time of 1970-01-01T00:01:05Z or later"), "{reason}");
    /// # Ok::<(), streamflow::Error>(())
    /// ```
    pub fn why_waiting(&self, step: &StepMetrics) -> Option<String> {
        // Expiry has deadlines too, but emits nothing.
        step.timers.filter(|&timers| timers > 0 && !self.phase.has_ended())?;
        let on_clock = step.awaits_clock.map(|due| format!("It next fires when the clock reaches {due}."));
        let on_watermark = step.awaits_watermark.map(|due| {
            let stands = step.watermark.map_or("has not started".to_owned(), |at| format!("is at {at}"));
            let hold = step.held_by.map(|hold| self.describe(hold, due)).unwrap_or_default();
            format!("It next fires when the watermark reaches {due}, and the watermark {stands}. {hold}")
        });
        let reasons =
            [on_watermark, on_clock].into_iter().flatten().reduce(|first, second| first + " " + &second);
        Some(
            reasons
                .unwrap_or_else(|| "It fires when it has had enough records, or when the input ends.".into()),
        )
    }

    fn describe(&self, hold: Hold, due: Timestamp) -> String {
        let label = |source: usize| self.steps[self.sources[source].step].label;
        match hold {
            Hold::EndOf { source } => {
                format!("No `watermark` follows {}, so time moves only when that source ends.", label(source))
            }
            Hold::Calls { step } => {
                format!("It waits for calls of {} that began before it.", self.steps[step].label)
            }
            Hold::Split { source, split, delay } => {
                let split = &self.sources[source].splits[split];
                let name = match split.name.as_str() {
                    "" => label(source).to_owned(),
                    name => format!("{name} of {}", label(source)),
                };
                let state = match (split.status, split.records) {
                    (_, 0) => "has given no record yet".to_owned(),
                    (SplitStatus::Quiet(since), _) => format!("has been quiet since {since}"),
                    _ => "is still being read".to_owned(),
                };
                format!(
                    "It is held by {name}, which {state}. With a delay of {delay}, that has to give a record \
                     with a time of {} or later, and no further ahead of the clock than `max_ahead`. \
                     `idle_after` lets the others pass a quiet split, and `advance_when_quiet` lets time \
                     pass when all are quiet.",
                    due + delay + millis(1)
                )
            }
        }
    }
}
