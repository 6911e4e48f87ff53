//! A source with its batches, behind a face that has no type parameter.

use super::streak::Push;
use crate::Shutdown;
use crate::checkpoint::Saved;
use crate::error::{Error, Flow};
use crate::sink::JobInfo;
use crate::source::feed::{Feed, IntoFeed, IntoParsingFeed, Relay, UsePushTo};
use crate::source::{InputId, Remainder, Request, Splits, Status, Wake};
use std::any::Any;
use std::mem::ManuallyDrop;

pub struct Inlet<F: Feed> {
    feed: F,
    batches: Vec<F::Batch>,
}

pub fn inlet<S: IntoFeed>(source: S) -> Inlet<S::Feed> {
    Inlet::new(source.into_feed())
}

pub fn parsing_inlet<S: IntoParsingFeed>(source: S) -> Inlet<S::Feed> {
    Inlet::new(source.into_parsing_feed())
}

impl<F: Feed> Inlet<F> {
    pub fn new(feed: F) -> Self {
        Self { feed, batches: vec![F::Batch::default()] }
    }

    /// A push needs no batches, and is spared the loan.
    #[inline(always)]
    pub fn lend(&mut self, push: &Option<Push<'_>>) -> (&mut F, Loan<'_, F::Batch>) {
        let mut home = push.is_none().then_some(&mut self.batches);
        (
            &mut self.feed,
            Loan(ManuallyDrop::new(home.as_deref_mut().map(std::mem::take).unwrap_or_default()), home),
        )
    }
}

/// An inlet's batches for one round, and where they go back to. A record then borrows from a local
/// variable and not from the inlet, so keeping it too long is one error, which names that variable.
///
/// The `Vec` that is left behind has no memory, and so needs no drop.
pub struct Loan<'a, B>(pub ManuallyDrop<Vec<B>>, Option<&'a mut Vec<B>>);

impl<B> Drop for Loan<'_, B> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(home) = &mut self.1 {
            std::mem::swap(*home, &mut self.0);
        }
    }
}

/// What the driver needs of an [`Inlet`]. The methods mean what those of a source do.
pub trait AnyInlet {
    fn is_bounded(&self) -> bool;
    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Flow;
    /// Fills the batch at `index`, which is at most one past the last.
    fn read(&mut self, index: usize, request: &mut Request<'_>) -> Result<Status, Error>;
    fn size(&self, index: usize) -> usize;
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>);
    fn describe(&self, split: &str, number: u64) -> String;
    fn given(&self, index: usize) -> Option<usize>;
    fn close(&mut self, how: Shutdown) -> Remainder;
    fn progress(&self) -> Option<f64>;
    fn can_replay(&self) -> bool;
    fn position(&mut self) -> Result<Saved, Error>;
    fn restore(&mut self, position: Saved) -> Flow;
    fn commit(&mut self) -> Flow;
    fn input_id(&self) -> Option<InputId>;
    fn swap_buffer(&mut self, records: &mut dyn Any);
    fn has_open_calls(&self) -> bool;
    fn relay(&self) -> Option<&dyn Relay>;
    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible>;
}

impl<F: Feed> AnyInlet for Inlet<F> {
    fn is_bounded(&self) -> bool {
        self.feed.is_bounded()
    }

    fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Flow {
        self.feed.open(splits, job)
    }

    fn read(&mut self, index: usize, request: &mut Request<'_>) -> Result<Status, Error> {
        if index == self.batches.len() {
            self.batches.push(F::Batch::default());
        }
        self.feed.read(&mut self.batches[index], request)
    }

    fn size(&self, index: usize) -> usize {
        F::size(&self.batches[index])
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.feed.wake_on(wake);
    }

    fn describe(&self, split: &str, number: u64) -> String {
        self.feed.describe(split, number)
    }

    fn given(&self, index: usize) -> Option<usize> {
        F::given(&self.batches[index])
    }

    fn close(&mut self, how: Shutdown) -> Remainder {
        self.feed.close(how)
    }

    fn progress(&self) -> Option<f64> {
        self.feed.progress()
    }

    fn can_replay(&self) -> bool {
        self.feed.can_replay()
    }

    fn position(&mut self) -> Result<Saved, Error> {
        self.feed.position()
    }

    fn restore(&mut self, position: Saved) -> Flow {
        self.feed.restore(position)
    }

    fn commit(&mut self) -> Flow {
        self.feed.commit()
    }

    fn input_id(&self) -> Option<InputId> {
        self.feed.input_id()
    }

    fn swap_buffer(&mut self, records: &mut dyn Any) {
        F::swap_buffer(&mut self.batches[0], records);
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        self.feed.divisible()
    }

    fn has_open_calls(&self) -> bool {
        self.feed.has_open_calls()
    }

    fn relay(&self) -> Option<&dyn Relay> {
        self.feed.relay()
    }
}

/// A job's inlets, as the list `(first, (second, ()))`.
pub trait Inlets {
    fn get(&self, index: usize) -> &dyn AnyInlet;
    fn get_mut(&mut self, index: usize) -> &mut dyn AnyInlet;
}

impl Inlets for () {
    fn get(&self, _: usize) -> &dyn AnyInlet {
        unreachable!("the plan has one source for each inlet")
    }

    fn get_mut(&mut self, _: usize) -> &mut dyn AnyInlet {
        unreachable!("the plan has one source for each inlet")
    }
}

impl<F: Feed, Rest: Inlets> Inlets for (Inlet<F>, Rest) {
    fn get(&self, index: usize) -> &dyn AnyInlet {
        if index == 0 { &self.0 } else { self.1.get(index - 1) }
    }

    fn get_mut(&mut self, index: usize) -> &mut dyn AnyInlet {
        if index == 0 { &mut self.0 } else { self.1.get_mut(index - 1) }
    }
}

/// Works out from a job's inlets what its `push` takes.
pub trait Pushes: Inlets {
    type Pushed;
    type PushedAfter<Earlier>;
}

impl Pushes for () {
    type Pushed = UsePushTo;
    type PushedAfter<Earlier> = Earlier;
}

impl<F: Feed, Rest: Pushes> Pushes for (Inlet<F>, Rest) {
    type Pushed = Rest::PushedAfter<F::Pushed>;
    type PushedAfter<Earlier> = Rest::PushedAfter<F::PushedAfter<Earlier>>;
}
