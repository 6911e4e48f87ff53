//! Commits a source's offsets to its consumer group, on a thread of its own.

use super::cluster::{Consumer, Detached, Link, code_of, spawn};
use super::scout::list_of;
use super::span::Span;
use crate::connector::retry::{Fault, GLANCE, Retry};
use crate::{Error, Shutdown};
use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer as _};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The least time between two commits that nobody waits for.
const PAUSE: Duration = Duration::from_millis(500);

struct Order {
    spans: Vec<Span>,
    answer: Option<Sender<Result<(), Error>>>,
}

pub(super) struct Mirror {
    orders: Sender<Order>,
    retry: Retry,
}

impl Mirror {
    pub(super) fn start(client: Arc<Detached<Consumer>>, retry: Retry) -> Result<Self, Error> {
        let ((orders, inbox), own_retry) = (unbounded(), retry.clone());
        spawn(move || serve(&client, &retry, &inbox))?;
        Ok(Self { orders, retry: own_retry })
    }

    /// Commits soon, unless later offsets come first. A failure is logged.
    pub(super) fn offer(&self, spans: Vec<Span>) {
        let _ = self.orders.send(Order { spans, answer: None });
    }

    pub(super) fn commit_within(&self, spans: Vec<Span>, limit: Duration) -> Result<(), Error> {
        let ((answer, reply), start) = (bounded(1), Instant::now());
        let _ = self.orders.send(Order { spans, answer: Some(answer) });
        while start.elapsed() < limit && self.retry.wish() != Some(Shutdown::Cancel) {
            if let Ok(outcome) = reply.recv_timeout(GLANCE) {
                return outcome;
            }
        }
        Err(self.retry.error(format_args!("committing the group's offsets: no answer within {limit:?}")))
    }
}

fn serve(client: &Consumer, retry: &Retry, inbox: &Receiver<Order>) {
    let (mut waiting, mut earliest) = (None::<Order>, Instant::now());
    loop {
        let is_urgent = waiting.as_ref().is_some_and(|order| order.answer.is_some());
        let patience = match waiting {
            None => Duration::MAX,
            Some(_) if is_urgent => Duration::ZERO,
            Some(_) => earliest.saturating_duration_since(Instant::now()),
        };
        match inbox.recv_timeout(patience) {
            Ok(order) => waiting = Some(order),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let Some(Order { spans, answer }) = waiting.take() else { continue };
                let outcome = retry.run(|| commit(client, &spans));
                earliest = Instant::now() + PAUSE;
                match (answer, outcome) {
                    (Some(answer), outcome) => drop(answer.send(outcome)),
                    (None, Err(error)) => tracing::warn!("{error}"),
                    (None, Ok(())) => {}
                }
            }
        }
    }
}

fn commit(client: &Consumer, spans: &[Span]) -> Result<(), Fault> {
    let offsets = list_of(spans.iter().map(|span| (&span.id, Offset::Offset(span.next))));
    let committed = offsets.and_then(|offsets| client.commit(&offsets, CommitMode::Sync));
    committed.map_err(|error| client.fault("committing the group's offsets", code_of(&error)))
}
