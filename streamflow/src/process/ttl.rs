//! How long state outlives the last record of its key.
//!
//! Whether a record finds state depends only on that record, the watermark and the key's own
//! history. It never depends on when memory was last reclaimed, which differs between partitions.

use crate::error::{Error, Flow};
use crate::operator::{Domain, END, Moment, Timing};
use crate::time::{Interval, Length};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

/// [`Lifetime`], or [`Forever`], for which all of this compiles to nothing.
pub trait Ttl: Copy + Sync {
    /// What is stored beside a value to tell when it expires.
    type Expiry: Copy + Ord + Send + Serialize + DeserializeOwned;

    /// The clock that state expires on, if it does.
    const DOMAIN: Option<Domain>;
    /// For `Operator::FIRES`.
    const EXPIRES: bool = Self::DOMAIN.is_some();
    /// For `Operator::AWAITS_WATERMARK`: without one, no memory would ever be reclaimed.
    const AWAITS_WATERMARK: bool = matches!(Self::DOMAIN, Some(Domain::Event));

    /// For `Operator::check`.
    fn check(self) -> Flow;

    /// For `Operator::shape`. Its length can change, since each value has its own expiry.
    fn shape(self) -> String {
        Self::DOMAIN.map_or(String::new(), |domain| format!("that expires in {}", domain.name()))
    }

    /// The expiry of what is written at `time`.
    fn expiry(self, time: i64) -> Self::Expiry;

    /// The last millisecond in which a value is alive.
    fn last_alive(expiry: Self::Expiry) -> i64;

    #[inline(always)]
    fn has_expired(expiry: Self::Expiry, time: i64) -> bool {
        Self::last_alive(expiry) < time
    }

    /// The time that no later record can precede, so that what has expired by then can be dropped.
    #[inline(always)]
    fn horizon(watermark: i64, now: i64) -> i64 {
        if Self::AWAITS_WATERMARK { watermark } else { now }
    }

    /// The time at which a record reads and writes state. A late one does so at the watermark.
    #[inline(always)]
    fn time_of(moment: &Moment) -> i64 {
        Self::horizon(moment.watermark.max(moment.time), moment.now)
    }
}

/// No `state_ttl`.
#[derive(Clone, Copy)]
pub struct Forever;

impl Ttl for Forever {
    type Expiry = ();

    const DOMAIN: Option<Domain> = None;

    fn check(self) -> Flow {
        Ok(())
    }

    #[inline(always)]
    fn expiry(self, _: i64) {}

    #[inline(always)]
    fn last_alive((): ()) -> i64 {
        END
    }
}

/// A `state_ttl`, on the clock of a stream with the timing `M`.
#[derive(Clone, Copy)]
pub struct Lifetime<M>(Interval, PhantomData<M>);

impl<M: Timing> Ttl for Lifetime<M> {
    type Expiry = i64;

    const DOMAIN: Option<Domain> = Some(M::DOMAIN);

    fn check(self) -> Flow {
        if self.0.as_millis() > 0 {
            return Ok(());
        }
        Err(Error::setup(format!("`state_ttl` must be at least 1 ms, but it is {}", self.0)))
    }

    #[inline(always)]
    fn expiry(self, time: i64) -> i64 {
        time.saturating_add(self.0.as_millis() - 1)
    }

    #[inline(always)]
    fn last_alive(expiry: i64) -> i64 {
        expiry
    }
}

/// The `ttl` of a step that follows `state_ttl(length)`.
#[inline]
pub fn ttl<M: Timing>(_: M, length: &impl Length) -> Lifetime<M> {
    Lifetime((*length).into(), PhantomData)
}

/// The `ttl` of any other step.
#[inline]
pub fn no_ttl() -> Forever {
    Forever
}
