//! How an idle job sleeps until one of its sources has input.

use crossbeam::channel::{Receiver, Select};
use std::time::{Duration, Instant};

/// About twice what it costs to sleep and be woken. A thread that is woken may also be put on the core of the one that
/// woke it, and then wait there for milliseconds.
const BRIEF: Duration = Duration::from_micros(30);

/// The events that end a job's wait for input. See [`Source::wake_on`](super::Source::wake_on).
#[derive(Default)]
pub struct Wake<'a> {
    channels: Select<'a>,
    timeout: Option<Duration>,
}

impl<'a> Wake<'a> {
    /// Wakes when `channel` has a message or is disconnected. The message stays in the channel.
    pub fn on<T>(&mut self, channel: &'a Receiver<T>) {
        self.channels.recv(channel);
    }

    /// Wakes after `timeout` at the latest.
    pub fn after(&mut self, timeout: Duration) {
        self.timeout = Some(self.timeout.map_or(timeout, |earlier| earlier.min(timeout)));
    }

    pub(crate) fn wait(mut self) {
        // A timer adds to the cost of every sleep, so there is none unless it is needed. A timeout is as good a reason
        // to wake as a message.
        let _ = self.channels.ready_timeout(self.timeout.unwrap_or(Duration::MAX));
    }

    /// As [`wait`](Self::wait), but it stays awake for a moment if the last wait `was_brief`. Says whether this one was.
    pub(crate) fn wait_after(mut self, was_brief: bool) -> bool {
        let start = Instant::now();
        while was_brief && start.elapsed() < BRIEF {
            if self.channels.try_ready().is_ok() {
                return true;
            }
        }
        self.wait();
        start.elapsed() < BRIEF
    }
}

impl std::fmt::Debug for Wake<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Wake").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
