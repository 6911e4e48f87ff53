//! The error of `Late::Fail`.

use super::Timestamp;
use super::clock::Mark;
use crate::source::Origin;
use crate::{Error, ErrorKind};
use std::fmt;

#[derive(Debug)]
pub(crate) struct LateRecord {
    time: Timestamp,
    watermark: Mark,
    mover: Option<String>,
}

impl LateRecord {
    #[cold]
    pub(crate) fn error(time: i64, watermark: Mark) -> Error {
        Error::of(ErrorKind::Late, Self { time: Timestamp::from_millis(time), watermark, mover: None })
    }

    pub(crate) fn describe_mover(&mut self, describe: impl Fn(Origin) -> String) {
        if self.watermark.mover != Origin::NONE {
            self.mover.get_or_insert_with(|| describe(self.watermark.mover));
        }
    }
}

impl fmt::Display for LateRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, watermark) = (self.time, Timestamp::from_millis(self.watermark.at));
        let mover = self.mover.as_deref().unwrap_or("the passing of time");
        write!(
            f,
            "the record is late: its time is {time}, but {mover} had moved the watermark to {watermark}. \
             Give `watermark` a longer delay, take late records with `.with_late()`, or drop them with \
             `Late::Drop`; a bounded input needs no `watermark` at all"
        )
    }
}

impl std::error::Error for LateRecord {}
