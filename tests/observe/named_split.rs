//! A source whose split has a name of the test's choosing.

use streamflow::Error;
use streamflow::sink::JobInfo;
use streamflow::source::{Request, Source, Splits, Status};

/// Gives one record, from a split of this name.
pub struct NamedSplit(pub &'static str);

impl Source for NamedSplit {
    type Record = u8;
    type Batch = Vec<u8>;

    fn is_bounded(&self) -> bool {
        true
    }

    fn open(&mut self, splits: &mut Splits, _: &JobInfo) -> Result<(), Error> {
        let split = splits.add(self.0);
        splits.select(split);
        Ok(())
    }

    fn read(&mut self, batch: &mut Vec<u8>, _: &mut Request<'_>) -> Result<Status, Error> {
        batch.push(1);
        Ok(Status::End)
    }
}
