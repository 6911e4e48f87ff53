//! Records that are sent to a process which does not read their source would be lost, so they stop the job.
//!
//! Reading them instead would repeat every record of a program that sends the same ones on each host.

use super::Session;
use crate::error::Error;
use crate::source::Status;
use std::time::Duration;

/// How often a process that has nothing else to do looks for them.
pub(super) const WATCH_INTERVAL: Duration = Duration::from_secs(1);

impl Session<'_, '_> {
    /// Says whether any could still come.
    pub(super) fn refuse_strays(&mut self) -> Result<bool, Error> {
        let mut may_come = false;
        for (index, source) in self.driver.plan().sources.iter().enumerate() {
            if !self.driver.is_elsewhere(source.node) {
                continue;
            }
            match self.driver.program.inlets_mut().get_mut(index).divisible().map(|input| input.strays()) {
                Some(Status::More) => {
                    let problem = format!(
                        "process {} has been sent input that only process 0 reads. Send to a channel only where \
                         `cluster.index()` is 0, and give no other process standard input",
                        self.member.index
                    );
                    return Err(Error::setup(problem).in_step(source.step));
                }
                status => may_come |= status == Some(Status::Quiet),
            }
        }
        Ok(may_come)
    }
}
