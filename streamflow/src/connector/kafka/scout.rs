//! Asks a cluster what partitions it has and where they end. Every call waits, so none is on the job's thread.
//!
//! librdkafka retries a fetch for ever and in silence, so a quiet partition looks just like one whose broker
//! is gone. Asking for the ends tells them apart.

use super::cluster::{Consumer, Detached, Link, code_of, count_partitions};
use super::span::{Bounds, PartitionId, Point, Span};
use super::topics::{Selection, matches};
use crate::Error;
use crate::checkpoint::misfit;
use crate::connector::retry::{Fault, Retry};
use crate::control::cancelled;
use crate::source::bell::Bell;
use parking_lot::Mutex;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub(super) const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// What the scout has learned, until the job takes it.
pub(super) struct News {
    /// New partitions, each with its end for now.
    pub(super) found: Vec<(Span, i64)>,
    /// The end of each partition, in the order they were found.
    pub(super) ends: Vec<i64>,
    /// When the ends were last asked for with success, and when they came.
    pub(super) asked: Instant,
    pub(super) answered: Instant,
    pub(super) failure: Option<Error>,
}

impl News {
    pub(super) fn none() -> Self {
        let now = Instant::now();
        Self { found: Vec::new(), ends: Vec::new(), asked: now, answered: now, failure: None }
    }
}

pub(super) struct Scout {
    pub(super) client: Arc<Detached<Consumer>>,
    pub(super) retry: Retry,
    pub(super) selection: Selection,
    /// The scout's work ends with the source that holds this.
    pub(super) news: Weak<Mutex<News>>,
    pub(super) known: Vec<PartitionId>,
    pub(super) is_new: bool,
    /// Which of how many processes it looks for.
    pub(super) share: (usize, usize),
}

impl Scout {
    /// Finds the partitions that there are when a job starts, and what to read of each.
    pub(super) fn survey(
        &mut self,
        bounds: Bounds,
        restored: Option<&[Span]>,
    ) -> Result<Vec<(Span, i64)>, Error> {
        let mut ids = self.partitions()?;
        let present: BTreeSet<_> = ids.iter().collect();
        for Span { id, .. } in restored.into_iter().flatten().filter(|span| !present.contains(&span.id)) {
            if present.contains(&PartitionId { number: 0, ..id.clone() }) {
                return Err(misfit(format!(
                    "cannot resume reading {id}: it is gone, so the topic has been recreated; delete the \
                     checkpoint folder to start over"
                )));
            }
            tracing::warn!("{id} is in the checkpoint, but no longer among the topics to read");
        }
        match (ids.is_empty(), bounds.end) {
            (true, Some(_)) => return Err(self.retry.error("no topic matches the pattern")),
            (true, None) => tracing::warn!("no Kafka topic matches the pattern yet"),
            (false, _) => {}
        }
        ids.retain(|id| id.is_for(self.share));
        let spans = bounds.spans(&ids, restored, |point| self.look_up(&ids, point))?;
        (self.known, self.is_new) = (ids, false);
        Ok(spans)
    }

    /// Reports until the source is dropped, or an outage has lasted too long.
    pub(super) fn keep_watch(mut self, discovery_interval: Duration, bell: &Bell) {
        let mut discovered = Instant::now();
        loop {
            std::thread::sleep(PROBE_INTERVAL.min(discovery_interval));
            let is_due = discovered.elapsed() >= discovery_interval;
            discovered = if is_due { Instant::now() } else { discovered };
            let outcome = self.probe().and_then(|()| if is_due { self.discover() } else { Ok(()) });
            let has_failed = outcome.is_err();
            self.tell(|news| news.failure = outcome.err());
            bell.ring();
            if has_failed || self.news.strong_count() == 0 {
                return;
            }
        }
    }

    fn tell(&self, update: impl FnOnce(&mut News)) {
        if let Some(news) = self.news.upgrade() {
            update(&mut news.lock());
        }
    }

    fn probe(&self) -> Result<(), Error> {
        self.client.listen();
        let asked = Instant::now();
        let ends = self.look_up(&self.known, Point::Latest)?.into_iter().flatten().collect();
        self.tell(|news| (news.ends, news.asked, news.answered) = (ends, asked, Instant::now()));
        Ok(())
    }

    fn discover(&mut self) -> Result<(), Error> {
        let (mut ids, known) = (self.partitions()?, self.known.iter().collect::<BTreeSet<_>>());
        ids.retain(|id| id.is_for(self.share) && !known.contains(id));
        let found = Bounds::ALL.spans(&ids, None, |point| self.look_up(&ids, point))?;
        self.known.extend(ids);
        self.tell(|news| news.found.extend(found));
        Ok(())
    }

    fn persist<T>(&self, mut attempt: impl FnMut(Duration) -> Result<T, Fault>) -> Result<T, Error> {
        self.client.persist(&self.retry, self.is_new, |timeout| match self.news.strong_count() {
            0 => Err(cancelled().into()),
            _ => attempt(timeout),
        })
    }

    fn partitions(&self) -> Result<Vec<PartitionId>, Error> {
        let mut counts = Vec::new();
        match &self.selection {
            Selection::Names(names) => {
                for name in names {
                    let mut missed = None;
                    let count =
                        self.persist(|timeout| self.client.partition_count(name, timeout, &mut missed))?;
                    counts.push((name.clone(), count));
                }
            }
            Selection::Pattern(pattern) => {
                counts = self.persist(|timeout| {
                    let all = self.client.fetch_metadata(None, timeout);
                    let all = all.map_err(|error| self.client.fault("listing topics", code_of(&error)))?;
                    let count = |topic: &rdkafka::metadata::MetadataTopic| {
                        let fault = |code| self.client.fault(format_args!("topic `{}`", topic.name()), code);
                        Ok((topic.name().to_owned(), count_partitions(topic).map_err(fault)?))
                    };
                    all.topics().iter().filter(|topic| matches(pattern, topic.name())).map(count).collect()
                })?;
                counts.sort();
            }
        }
        let ids_of = |(topic, count): (String, usize)| {
            (0..count as i32).map(move |number| PartitionId { topic: topic.clone(), number })
        };
        Ok(counts.into_iter().flat_map(ids_of).collect())
    }

    fn look_up(&self, ids: &[PartitionId], point: Point) -> Result<Vec<Option<i64>>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let query = match point {
            Point::Earliest => Offset::Beginning,
            Point::Latest => Offset::End,
            Point::Time(time) => Offset::Offset(time.as_millis().max(0)),
            Point::Group => Offset::Invalid,
        };
        self.persist(|timeout| {
            let answers = list_of(ids.iter().map(|id| (id, query))).and_then(|list| match point {
                Point::Group => self.client.committed_offsets(list, timeout),
                _ => self.client.offsets_for_times(list, timeout),
            });
            let answers =
                answers.map_err(|error| self.client.fault("looking up offsets", code_of(&error)))?;
            let mut offsets = std::collections::BTreeMap::new();
            for answer in answers.elements() {
                let id = PartitionId { topic: answer.topic().to_owned(), number: answer.partition() };
                let offset = match (answer.error(), answer.offset(), point) {
                    (Err(error), ..) => return Err(self.client.fault(id, code_of(&error))),
                    (_, Offset::Offset(offset), _) => Some(offset),
                    (_, _, Point::Time(_) | Point::Group) => None,
                    _ => return Err(self.client.fault(id, Code::OffsetNotAvailable)),
                };
                offsets.insert(id, offset);
            }
            // librdkafka may have sorted the list.
            Ok(ids.iter().map(|id| offsets[id]).collect())
        })
    }
}

pub(super) fn list_of<'a>(
    offsets: impl IntoIterator<Item = (&'a PartitionId, Offset)>,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (id, offset) in offsets {
        list.add_partition(&id.topic, id.number).set_offset(offset)?;
    }
    Ok(list)
}
