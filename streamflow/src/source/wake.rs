//! How an idle job sleeps until one of its sources has input.

use crossbeam::channel::{Receiver, Select};
use std::time::Duration;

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
        // A timeout is as good a reason to wake as a message.
        let _ = self.channels.ready_timeout(self.timeout.unwrap_or(Duration::from_secs(3600)));
    }
}
