//! Tokio channels and `Stream`s as sources. They are polled on the job's own thread, so none needs a task.

use super::bell::Bell;
use super::{IntoSource, Remainder, Request, Source, Status, Wake};
use crate::Error;
use crate::Shutdown;
use futures_core::Stream;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{Receiver, UnboundedReceiver};
use tokio::task::coop::unconstrained;

/// Reads a `Stream`, in the context of the tokio runtime that this is called in, if any. It counts as
/// endless, unless it is [`bounded`](Polled::bounded).
///
/// ```
/// use streamflow::prelude::*;
///
/// let numbers = streamflow::source::stream(futures_util::stream::iter(1..=3));
/// assert_eq!(pipeline! { source(numbers).map(|n| n * 2).collect() }.run()?, [2, 4, 6]);
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn stream<S: Stream>(stream: S) -> Polled<Pin<Box<S>>> {
    Polled::new(Box::pin(stream))
}

/// The source that a tokio channel or [`stream`] becomes.
#[must_use = "a source does nothing until it is given to `source(..)`"]
pub struct Polled<S> {
    supply: S,
    is_bounded: bool,
    runtime: Option<Handle>,
    bell: Arc<Bell>,
}

impl<S> Polled<S> {
    fn new(supply: S) -> Self {
        Self { supply, is_bounded: false, runtime: Handle::try_current().ok(), bell: Arc::default() }
    }

    /// Says that the stream ends by itself, so that windows need no `watermark`.
    pub fn bounded(self) -> Self {
        Self { is_bounded: true, ..self }
    }
}

pub trait Supply {
    type Item;

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<Self::Item>>;

    /// See [`Source::close`].
    fn close(&mut self, _: Shutdown) -> Remainder {
        Remainder::AtMost(0)
    }

    #[cfg(feature = "cluster")]
    fn strays(&self) -> Status {
        Status::End
    }
}

impl<S: Stream> Supply for Pin<Box<S>> {
    type Item = S::Item;

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.as_mut().poll_next(context)
    }
}

macro_rules! channel {
    ($receiver:ident) => {
        impl<T> Supply for $receiver<T> {
            type Item = T;

            fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<T>> {
                self.poll_recv(context)
            }

            /// Senders get an error from now on, so no record is accepted and then lost.
            fn close(&mut self, _: Shutdown) -> Remainder {
                $receiver::close(self);
                Remainder::All
            }

            #[cfg(feature = "cluster")]
            fn strays(&self) -> Status {
                if self.is_empty() { Status::Quiet } else { Status::More }
            }
        }

        impl<T: Send> IntoSource for $receiver<T> {
            type Record = T;
            type Source = Polled<Self>;

            fn into_source(self) -> Polled<Self> {
                Polled::new(self)
            }
        }
    };
}
channel!(Receiver);
channel!(UnboundedReceiver);

impl<S: Supply<Item: Send>> Source for Polled<S> {
    type Record = S::Item;
    type Batch = Vec<S::Item>;

    fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    fn read(&mut self, batch: &mut Self::Batch, request: &mut Request<'_>) -> Result<Status, Error> {
        let _context = self.runtime.as_ref().map(Handle::enter);
        self.bell.silence();
        let fill = poll_fn(|context| {
            while batch.len() < request.limit {
                match std::task::ready!(self.supply.poll(context)) {
                    Some(record) => batch.push(record),
                    None => return Poll::Ready(Status::End),
                }
            }
            Poll::Ready(Status::More)
        });
        // Inside a task, tokio would otherwise feign an empty channel until that task yields.
        match pin!(unconstrained(fill)).poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.bell)))) {
            Poll::Ready(status) => Ok(status),
            Poll::Pending => Ok(Status::Quiet),
        }
    }

    fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.bell.wake_on(wake);
    }

    fn close(&mut self, how: Shutdown) -> Remainder {
        self.supply.close(how)
    }

    #[cfg(feature = "cluster")]
    fn divisible(&mut self) -> Option<&mut dyn crate::cluster::division::Divisible> {
        Some(self)
    }
}

#[cfg(feature = "cluster")]
impl<S: Supply> crate::cluster::division::Divisible for Polled<S> {
    fn strays(&mut self) -> Status {
        self.supply.strays()
    }
}

impl<S> std::fmt::Debug for Polled<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Polled").finish_non_exhaustive()
    }
}
