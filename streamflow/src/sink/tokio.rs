//! Tokio channels as sinks, and a job's results as a `Stream`.

use super::Sink;
use super::channel::{CANCEL_INTERVAL, hung_up};
use crate::Error;
use crate::control::{cancelled, is_cancelled};
use crate::source::Wake;
use crate::source::bell::Bell;
use futures_core::Stream;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedSender};
use tokio::task::coop::unconstrained;

impl<T> Sink<T> for UnboundedSender<T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Error> {
        self.send(record).map_err(|_| hung_up())
    }
}

impl<T> Sink<T> for Sender<T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Error> {
        match self.try_send(record) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(record)) => wait_for_room(self, record),
            Err(TrySendError::Closed(_)) => Err(hung_up()),
        }
    }
}

/// Unlike `blocking_send`, it can be cancelled, and does not panic on a runtime's thread.
#[cold]
fn wait_for_room<T>(sender: &Sender<T>, record: T) -> Result<(), Error> {
    let (bell, mut sending) = (Arc::new(Bell::default()), pin!(unconstrained(sender.send(record))));
    let waker = Waker::from(Arc::clone(&bell));
    while !is_cancelled() {
        bell.silence();
        if let Poll::Ready(sent) = sending.as_mut().poll(&mut Context::from_waker(&waker)) {
            return sent.map_err(|_| hung_up());
        }
        let mut wake = Wake::default();
        bell.wake_on(&mut wake);
        wake.after(CANCEL_INTERVAL);
        wake.wait();
    }
    Err(cancelled())
}

/// A sink, and the `Stream` of what is written to it. At most `capacity` records, and at least 1, wait between
/// the two. The stream ends when the job does; the job's handle says whether it failed.
///
/// ```
/// use futures_util::StreamExt;
/// use streamflow::prelude::*;
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let (sink, results) = streamflow::sink::stream(16);
/// let job = pipeline!(move || { source(1..=3).map(|n| n * 2).sink(sink) }).spawn()?;
/// assert_eq!(results.collect::<Vec<_>>().await, [2, 4, 6]);
/// job.await
/// # })?;
/// # Ok::<(), streamflow::Error>(())
/// ```
pub fn stream<T>(capacity: usize) -> (Sender<T>, Results<T>) {
    let (sender, receiver) = mpsc::channel(capacity.max(1));
    (sender, Results(receiver))
}

/// The `Stream` that [`stream`] makes.
#[derive(Debug)]
pub struct Results<T>(Receiver<T>);

impl<T> Stream for Results<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll_recv(context)
    }
}
