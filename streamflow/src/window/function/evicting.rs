//! A function behind an evictor. The window keeps its records, and each firing replays those left.

use super::listing::Duplicate;
use super::{Cursor, Firing, Function, Replay, Share, Unite};
use crate::error::{Error, Flow};
use crate::key::Stored;
use crate::operator::Outlet;
use crate::window::{Evictor, Held};

pub struct Evicting<'a, E, F> {
    pub(crate) evictor: &'a E,
    pub(crate) function: F,
}

impl<K: Stored, T: Send, E: Evictor<T>, F: Replay<K, T>> Function<K, T> for Evicting<'_, E, F> {
    type Contents = Held<T>;
    type Output = F::Output;

    fn check(&self) -> Flow {
        self.evictor.check()
    }

    #[inline]
    fn empty(&self) -> Held<T> {
        Held::new()
    }

    #[inline]
    fn add(&self, held: &mut Held<T>, record: T, time: i64) {
        held.push(record, time);
    }

    fn fire(
        &self,
        key: &K,
        held: &mut Held<T>,
        firing: Firing,
        resume: Option<Cursor>,
        outlet: &mut impl Outlet<F::Output>,
    ) -> Result<Option<Cursor>, Error> {
        if resume.is_none() {
            self.evictor.before(held, firing.window);
        }
        let paused = self.function.replay(key, held.records(), firing, resume, outlet)?;
        if paused.is_none() {
            self.evictor.after(held, firing.window);
        }
        Ok(paused)
    }

    #[inline]
    fn is_spent(&self, held: &Held<T>) -> bool {
        held.records().is_empty()
    }
}

impl<K: Stored, T: Send + Duplicate, E: Evictor<T>, F: Replay<K, T>> Share<K, T> for Evicting<'_, E, F> {
    #[inline]
    fn share(&self, held: &mut Held<T>, record: &T, time: i64) {
        held.push(record.clone(), time);
    }
}

impl<K: Stored, T: Send, E: Evictor<T>, F: Replay<K, T>> Unite<K, T> for Evicting<'_, E, F> {
    fn unite(&self, held: &mut Held<T>, later: Held<T>) {
        held.append(later);
    }
}
