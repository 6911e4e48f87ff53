//! The position of a source that replays by counting.

use crate::checkpoint::Saved;
use crate::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

/// How many records were read, and what can be known of the input without looking at them.
#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) read: u128,
    pub(super) length: Option<u128>,
    /// The bits of a range's first number.
    pub(super) start: Option<u128>,
}

impl Tally {
    /// How many records to skip to reach `position`, if that is a tally of the same input.
    pub(super) fn distance_to(&self, position: &Saved) -> Result<u128, Error> {
        let saved: Self = position.get()?;
        match (saved.length, self.length) {
            (Some(then), Some(now)) if then != now => {
                Err(changed(format_args!("it had {then} records, and now has {now}")))
            }
            (_, Some(now)) if saved.read > now => Err(too_short(saved.read)),
            _ if saved.start != self.start => Err(changed("it starts at another number")),
            _ => Ok(saved.read),
        }
    }
}

pub(super) fn too_short(read: u128) -> Error {
    changed(format_args!("it ends before the {read} records that were read"))
}

fn changed(how: impl std::fmt::Display) -> Error {
    let message = format!(
        "the input has changed since the checkpoint: {how}; \
         give the job the same input, or delete the checkpoint folder to start over"
    );
    Error::of(ErrorKind::Checkpoint, message)
}

#[cfg(test)]
mod tests {
    use crate::checkpoint::Saved;
    use crate::source::{Batch, IntoSource, Request, Source, Splits, Status, iter};
    use crate::{Error, ErrorKind};

    fn read<S: Source>(source: &mut S, limit: usize) -> (Vec<S::Record>, Status) {
        let mut batch = S::Batch::default();
        let status = source.read(&mut batch, &mut Request { limit, splits: &mut Splits::default() }).unwrap();
        (batch.rows().unwrap().rows.map(|(_, record)| record.unwrap()).collect(), status)
    }

    /// Reads two records at a time, each time from a source that was made anew.
    fn read_with_restarts<S: IntoSource>(make: impl Fn() -> S) -> Vec<S::Record> {
        let (mut all, mut source) = (Vec::new(), make().into_source());
        assert!(source.can_replay());
        loop {
            let (records, status) = read(&mut source, 2);
            all.extend(records);
            let position = source.position().unwrap();
            source = make().into_source();
            source.restore(position).unwrap();
            if status == Status::End {
                return all;
            }
        }
    }

    fn resume(first: impl IntoSource, second: impl IntoSource) -> Result<(), Error> {
        let mut first = first.into_source();
        read(&mut first, 2);
        let position: Saved = first.position()?;
        second.into_source().restore(position)
    }

    #[test]
    fn each_record_is_read_once() {
        assert_eq!(read_with_restarts(|| vec![1, 2, 3]), [1, 2, 3]);
        assert_eq!(read_with_restarts(|| [1, 2, 3, 4]), [1, 2, 3, 4]);
        assert_eq!(read_with_restarts(|| &[1, 2, 3]), [&1, &2, &3]);
        assert_eq!(read_with_restarts(|| i8::MIN..=i8::MAX), Vec::from_iter(i8::MIN..=i8::MAX));
        assert_eq!(read_with_restarts(|| iter("abc".chars()).replayable()), ['a', 'b', 'c']);
        assert!(!iter("abc".chars()).can_replay());
    }

    #[test]
    fn a_changed_input_is_refused() {
        for outcome in [
            resume(vec![1, 2, 3], vec![1, 2, 3, 4]),
            resume([1, 2, 3].as_slice(), [1, 2].as_slice()),
            resume(0..5, 0..6),
            resume(0..5, 1..6),
            resume(iter(0..5).replayable(), iter(0..1).replayable()),
        ] {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Checkpoint);
        }
    }
}
