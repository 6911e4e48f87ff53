//! A source with its batches, behind a face that has no type parameter.

use crate::error::{Error, Flow};
use crate::source::feed::{Feed, IntoFeed, IntoParsingFeed};
use crate::source::{Request, Splits, Status, Wake};

pub struct Inlet<F: Feed> {
    feed: F,
    batches: Vec<F::Batch>,
}

pub fn inlet<S: IntoFeed>(source: S) -> Inlet<S::Feed> {
    Inlet { feed: source.into_feed(), batches: Vec::new() }
}

pub fn parsing_inlet<S: IntoParsingFeed>(source: S) -> Inlet<S::Feed> {
    Inlet { feed: source.into_parsing_feed(), batches: Vec::new() }
}

impl<F: Feed> Inlet<F> {
    #[inline]
    pub fn batches(&mut self) -> Loan<'_, F::Batch> {
        Loan(std::mem::take(&mut self.batches), &mut self.batches)
    }
}

/// An inlet's batches for one round, and where they go back to. A record then borrows from a local
/// variable and not from the inlet, so keeping it too long is one error, which names that variable.
pub struct Loan<'a, B>(pub Vec<B>, &'a mut Vec<B>);

impl<B> Drop for Loan<'_, B> {
    #[inline]
    fn drop(&mut self) {
        std::mem::swap(self.1, &mut self.0);
    }
}

/// What the driver needs of an [`Inlet`]. The methods mean what those of a source do.
pub trait AnyInlet {
    fn is_bounded(&self) -> bool;
    fn open(&mut self, splits: &mut Splits) -> Flow;
    /// Fills the batch at `index`, which is at most one past the last.
    fn read(&mut self, index: usize, request: &mut Request<'_>) -> Result<Status, Error>;
    fn size(&self, index: usize) -> usize;
    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>);
    fn describe(&self, split: &str, number: u64) -> String;
}

impl<F: Feed> AnyInlet for Inlet<F> {
    fn is_bounded(&self) -> bool {
        self.feed.is_bounded()
    }

    fn open(&mut self, splits: &mut Splits) -> Flow {
        self.feed.open(splits)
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
