//! A [`Timestamp`] is RFC 3339 in formats that people read, and an `i64` in the others.

use super::Timestamp;
use crate::checkpoint::codec;
use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::{Serialize, Serializer};
use std::fmt;

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[cfg(feature = "parquet")]
        if crate::format::is_parquet::<S>() {
            return serializer.serialize_newtype_struct(crate::format::TIMESTAMP, &self.as_millis());
        }
        let is_for_people = serializer.is_human_readable() && !codec::is_encoder::<S>();
        match is_for_people.then(|| self.as_date()).flatten() {
            Some(date) => serializer.collect_str(&date),
            None => serializer.serialize_i64(self.as_millis()),
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(NumberOrDate)
        } else {
            deserializer.deserialize_i64(NumberOrDate)
        }
    }
}

struct NumberOrDate;

impl<'de> Visitor<'de> for NumberOrDate {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a date, or a whole number of milliseconds since 1970")
    }

    #[inline]
    fn visit_i64<E: de::Error>(self, millis: i64) -> Result<Timestamp, E> {
        Ok(Timestamp::from_millis(millis))
    }

    #[inline]
    fn visit_u64<E: de::Error>(self, millis: u64) -> Result<Timestamp, E> {
        let too_large = |_| E::invalid_value(de::Unexpected::Unsigned(millis), &self);
        millis.try_into().map(Timestamp::from_millis).map_err(too_large)
    }

    /// A number with a fraction most likely counts seconds, so it is refused rather than rounded.
    fn visit_f64<E: de::Error>(self, millis: f64) -> Result<Timestamp, E> {
        if millis.fract() == 0.0 && millis.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64 {
            Ok(Timestamp::from_millis(millis as i64))
        } else {
            let advice = "read seconds as an `f64`, and pass that to `Timestamp::from_secs_f64`";
            Err(E::custom(format_args!(
                "{millis} is not a whole number of milliseconds since 1970; {advice}"
            )))
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
        text.parse().map_err(E::custom)
    }

    /// A checkpoint may hold this from when the field was an `Option`.
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Timestamp, D::Error> {
        Timestamp::deserialize(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_written_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges =
            [i64::MIN, i64::MAX, 0, -1, -62_167_219_200_000, -62_167_219_200_001, 253_402_207_200_000];
        let others = (0..5000).map(|_| random.i64(..) >> random.u32(10..30));
        for time in edges.into_iter().chain(others).map(Timestamp::from_millis) {
            let json = serde_json::to_string(&time).unwrap();
            assert_eq!(serde_json::from_str::<Timestamp>(&json).unwrap(), time);
            assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
    }

    #[test]
    fn reads_numbers_that_are_whole_milliseconds() {
        let read = |json| serde_json::from_str::<Timestamp>(json).ok().map(Timestamp::as_millis);
        assert_eq!([read("1500"), read("\"1500\""), read("1.5e3")], [Some(1500); 3]);
        assert_eq!([read("1700000000.25"), read("9223372036854775808"), read("null")], [None; 3]);
    }
}
