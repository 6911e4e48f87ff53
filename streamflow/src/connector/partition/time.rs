//! Spells the times in keys.

use crate::Error;
use crate::time::Timestamp;
use crate::window::Zone;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

#[derive(Clone, Debug)]
pub(super) struct Calendar {
    pub(super) format: String,
    pub(super) zone: Zone,
    /// The second that `spelled` is of.
    second: Option<i64>,
    spelled: String,
}

impl Calendar {
    pub(super) fn new() -> Self {
        Self {
            format: "%Y-%m-%d".to_owned(),
            zone: TimeZone::UTC.into(),
            second: None,
            spelled: String::new(),
        }
    }

    fn write(&self, millis: i64, out: &mut String) -> Result<(), jiff::Error> {
        let time = jiff::Timestamp::from_millisecond(millis)?.to_zoned_datetime(self.zone.0.clone()?);
        BrokenDownTime::from(&time).format(&self.format, out)
    }

    /// Refuses a format that could give anything but plain folders.
    pub(super) fn check(&self) -> Result<(), Error> {
        if let Err(cause) = &self.zone.0 {
            return Err(Error::setup(format!("`time_zone` needs a zone such as \"Europe/Paris\": {cause}")));
        }
        let refuse = |problem: &str| Error::setup(format!("`time_format({:?})` {problem}", self.format));
        let [mut whole, mut later] = [String::new(), String::new()];
        (self.write(0, &mut whole).and_then(|()| self.write(999, &mut later)))
            .map_err(|cause| refuse(&format!("is not a format such as \"%Y-%m-%d\": {cause}")))?;
        let is_plain = |level: &str| {
            !level.is_empty() && !level.starts_with(['.', '_']) && !level.contains(['\\', '\0'])
        };
        if whole != later {
            Err(refuse("would make folders for fractions of a second"))
        } else if !whole.split('/').all(is_plain) {
            Err(refuse("would make a folder that has no name, starts with `.` or `_`, or holds a backslash"))
        } else {
            Ok(())
        }
    }

    /// A time beyond the calendar, such as the start of a global window, is `@` and its milliseconds.
    pub(super) fn spell(&mut self, time: Timestamp) -> &str {
        let (millis, second) = (time.as_millis(), time.as_millis().div_euclid(1000));
        if self.second != Some(second) {
            let mut spelled = std::mem::take(&mut self.spelled);
            spelled.clear();
            self.second = self.write(millis, &mut spelled).ok().map(|()| second);
            self.spelled = if self.second.is_some() { spelled } else { format!("@{millis}") };
        }
        &self.spelled
    }
}
