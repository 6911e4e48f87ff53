//! The part of a source that knows no format: it decides which partition to read, and keeps the offsets.
//!
//! Each partition is fetched into a queue of its own, of bounded size. One that is ahead in event time is not
//! read while another has a backlog, so its queue fills, and its fetching stops.

#[cfg(feature = "cluster")]
mod sharing;

use super::Kafka;
use super::cluster::{Cluster, Consumer, Detached, Link, spawn, unless_ended};
use super::mirror::Mirror;
use super::native::{Handle, Haul, Queue};
use super::partition::Partition;
use super::scout::{News, PROBE_INTERVAL, Scout};
use super::span::{Bounds, Point, Span};
use crate::checkpoint::Saved;
use crate::connector::retry::Retry;
use crate::sink::JobInfo;
use crate::source::bell::Bell;
use crate::source::{Remainder, Request, Splits, Status, Wake, share};
use crate::{Error, Shutdown};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How much is fetched ahead of the job, over all partitions.
const AHEAD_BYTES: usize = 64 << 20;
const AHEAD_MESSAGES: usize = 400_000;
/// How long the cluster's word on where the partitions end is trusted.
const TRUST: Duration = PROBE_INTERVAL.saturating_mul(3);
/// How long a fetch may always take, however little patience the job has.
const MIN_FETCH_TIME: Duration = Duration::from_secs(3);
/// How long a job that ends waits for a commit that it does not depend on.
const COURTESY: Duration = Duration::from_secs(2);

pub struct Reader {
    pub(super) kafka: Kafka,
    restored: Option<Vec<Span>>,
    /// `None` if the job was told to end before the cluster had answered.
    session: Option<Session>,
    /// The offsets of the last checkpoint, if the job takes any, and those last sent to the group.
    covered: Option<Vec<Span>>,
    mirrored: Vec<Span>,
    is_closed: bool,
    /// Which of how many processes this is.
    share: (usize, usize),
}

struct Session {
    partitions: Vec<Partition>,
    handles: BTreeMap<String, Arc<Handle>>,
    fetcher: Arc<Detached<Consumer>>,
    news: Arc<Mutex<News>>,
    mirror: Option<Mirror>,
    bell: Arc<Bell>,
    retry: Retry,
    turns: u64,
    /// How many offsets a bounded source had left when it was opened.
    total: i64,
}

impl Reader {
    pub(super) fn new(kafka: Kafka) -> Self {
        Self {
            kafka,
            restored: None,
            session: None,
            covered: None,
            mirrored: Vec::new(),
            is_closed: false,
            share: (0, 1),
        }
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.kafka.end.is_some()
    }

    fn bounds(&self) -> Result<Bounds, Error> {
        let Kafka { cluster, start, end, .. } = &self.kafka;
        let why = "it would commit offsets ahead of results; the job commits them itself to `.group(..)`";
        cluster.reserve("enable.auto.commit", Some("false"), why)?;
        cluster.reserve(
            "enable.partition.eof",
            Some("true"),
            "the source has to see where partitions end",
        )?;
        if *start == Point::Group && cluster.property("group.id").is_none() {
            return Err(Error::setup("`start_at_group_offsets` needs `.group(name)`"));
        }
        let reset = match cluster.property("auto.offset.reset").map(str::to_lowercase).as_deref() {
            Some("smallest" | "earliest" | "beginning") => Some(Point::Earliest),
            Some("largest" | "latest" | "end") => Some(Point::Latest),
            _ => None,
        };
        Ok(Bounds { start: *start, end: *end, reset })
    }

    pub(super) fn open(&mut self, splits: &mut Splits, job: &JobInfo) -> Result<(), Error> {
        let (bounds, selection, cluster) =
            (self.bounds()?, self.kafka.topics.checked()?, &self.kafka.cluster);
        let (retry, news) = (cluster.retry("read from", job), Arc::new(Mutex::new(News::none())));
        let client = Detached::new(cluster.client(&cluster.config(&[("enable.auto.commit", &false)]))?);
        let mut scout = Scout {
            client,
            retry: retry.clone(),
            selection,
            news: Arc::downgrade(&news),
            known: Vec::new(),
            is_new: true,
            share: self.share,
        };
        let restored = self.restored.clone();
        let survey = move || scout.survey(bounds, restored.as_deref()).map(|spans| (scout, spans));
        let Some((scout, spans)) = unless_ended(&retry, survey)? else { return Ok(()) };

        let (bell, mut fetcher) =
            (Arc::new(Bell::default()), fetcher(cluster, spans.len(), self.is_bounded())?);
        let ringer = Arc::clone(&bell);
        fetcher.set_nonempty_callback(move || ringer.ring());
        let has_group = cluster.property("group.id").is_some();
        let mirror =
            has_group.then(|| Mirror::start(Arc::clone(&scout.client), retry.clone())).transpose()?;
        *news.lock() = News::none();
        if bounds.end.is_none() {
            let (interval, bell) = (self.kafka.discovery_interval, Arc::clone(&bell));
            spawn(move || scout.keep_watch(interval, &bell))?;
        }
        let (partitions, handles, fetcher) = (Vec::new(), BTreeMap::new(), Detached::new(fetcher));
        let mut session =
            Session { partitions, handles, fetcher, news, mirror, bell, retry, turns: 0, total: 0 };
        session.add(spans, splits)?;
        session.total = session.left();
        (self.session, self.covered) = (Some(session), job.has_checkpoints.then(Vec::new));
        Ok(())
    }

    pub(super) fn read(&mut self, haul: &mut Haul, request: &mut Request<'_>) -> Result<Status, Error> {
        haul.clear();
        self.session.as_mut().map_or(Ok(Status::End), |session| session.read(haul, request))
    }

    pub(super) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        self.session.iter().for_each(|session| session.bell.wake_on(wake));
        wake.after(2 * PROBE_INTERVAL);
    }

    pub(super) fn position(&mut self) -> Result<Saved, Error> {
        let Some(session) = &self.session else { return Saved::of(&self.restored) };
        Saved::of(&Some(self.covered.insert(session.spans())))
    }

    pub(super) fn restore(&mut self, position: Saved) -> Result<(), Error> {
        self.restored = position.get()?;
        Ok(())
    }

    /// The job calls this only when no result of what it covers can be lost any more.
    pub(super) fn commit(&mut self) -> Result<(), Error> {
        let Some(session @ Session { mirror: Some(mirror), .. }) = &self.session else { return Ok(()) };
        let spans = self.covered.clone().unwrap_or_else(|| session.spans());
        let is_last = self.is_closed || self.is_bounded() && session.left() == 0;
        if spans.is_empty() || spans == self.mirrored && !is_last {
            return Ok(());
        }
        self.mirrored.clone_from(&spans);
        if !is_last {
            mirror.offer(spans);
            return Ok(());
        }
        // Without checkpoints the group is all that the next run has, so a job that has finished insists.
        if self.covered.is_none() && session.retry.wish() != Some(Shutdown::Stop) {
            return mirror.commit_within(spans, session.retry.patience().max(COURTESY));
        }
        let is_in_doubt = !self.is_bounded() && session.is_in_doubt(Instant::now());
        if let Err(error) = mirror.commit_within(spans, if is_in_doubt { Duration::ZERO } else { COURTESY }) {
            tracing::warn!("{error}");
        }
        Ok(())
    }

    /// Whatever has been fetched is still in Kafka.
    pub(super) fn close(&mut self) -> Remainder {
        self.is_closed = true;
        Remainder::AtMost(0)
    }

    pub(super) fn progress(&self) -> Option<f64> {
        let session = self.session.as_ref().filter(|_| self.is_bounded())?;
        Some(share((session.total - session.left()) as f64, session.left() as f64))
    }
}

/// The client that fetches `partitions`. It is in no group, so it commits nothing and needs no right to one.
pub(super) fn fetcher(cluster: &Cluster, partitions: usize, is_bounded: bool) -> Result<Consumer, Error> {
    // These limits are for each partition, and a pattern may find more of those later.
    let shares = partitions.max(4);
    let bytes = (AHEAD_BYTES / shares).max(128 << 10);
    let mut config = cluster.config(&[
        ("enable.auto.commit", &false),
        ("enable.auto.offset.store", &false),
        ("enable.partition.eof", &true),
        ("auto.offset.reset", &"error"),
        ("queued.max.messages.kbytes", &(bytes >> 10)),
        ("queued.min.messages", &(AHEAD_MESSAGES / shares).max(1000)),
        ("max.partition.fetch.bytes|fetch.message.max.bytes", &(bytes / 2).min(1 << 20)),
        // A partition whose queue was full waits out both of these before it is fetched again. An endless
        // source pays for shorter waits when it is idle.
        ("fetch.queue.backoff.ms", &10),
        ("fetch.wait.max.ms", &if is_bounded { 10 } else { 100 }),
    ]);
    cluster.client(config.remove("group.id"))
}

impl Session {
    fn add(&mut self, spans: Vec<(Span, i64)>, splits: &mut Splits) -> Result<(), Error> {
        for (span, high) in spans {
            let failure = |code| self.retry.error(format_args!("{}: {code}", span.id));
            if !self.handles.contains_key(&span.id.topic) {
                let handle = Handle::new(&self.fetcher, &span.id.topic).map_err(failure)?;
                self.handles.insert(span.id.topic.clone(), Arc::new(handle));
            }
            let start = || Queue::start(&self.handles[&span.id.topic], span.id.number, span.next, &self.bell);
            let queue =
                span.end.is_none_or(|end| span.next < end).then(start).transpose().map_err(failure)?;
            let split = splits.add(span.id.to_string());
            self.partitions.push(Partition::new(span, high, split, queue));
        }
        Ok(())
    }

    fn spans(&self) -> Vec<Span> {
        self.partitions.iter().map(|partition| partition.span.clone()).collect()
    }

    fn left(&self) -> i64 {
        let left = |span: &Span| span.end.map_or(0, |end| (end - span.next).max(0));
        self.partitions.iter().map(|partition| left(&partition.span)).sum()
    }

    /// Whether the cluster has been silent, or a connection has failed since it last said where partitions end.
    fn is_in_doubt(&self, now: Instant) -> bool {
        let (news, heard) = (self.news.lock(), self.fetcher.witness().heard.lock());
        now - news.answered > TRUST || heard.complaint.as_ref().is_some_and(|(at, _)| *at > news.asked)
    }

    fn hear_news(&mut self, splits: &mut Splits) -> Result<(), Error> {
        self.bell.silence();
        self.fetcher.listen();
        let mut news = self.news.lock();
        let (found, ends, failure) =
            (std::mem::take(&mut news.found), std::mem::take(&mut news.ends), news.failure.take());
        drop(news);
        self.add(found, splits)?;
        self.partitions.iter_mut().zip(ends).for_each(|(partition, high)| partition.high = high);
        // The scout gives up when the job is stopped, which is no failure of the job.
        failure.filter(|_| self.retry.wish().is_none()).map_or(Ok(()), Err)
    }

    fn read(&mut self, haul: &mut Haul, request: &mut Request<'_>) -> Result<Status, Error> {
        let (splits, now) = (&mut *request.splits, Instant::now());
        self.hear_news(splits)?;
        let (is_in_doubt, patience) = (self.is_in_doubt(now), self.retry.patience().max(MIN_FETCH_TIME));
        for partition in &mut self.partitions {
            if partition.review(splits, is_in_doubt, now).map_err(|cause| self.retry.error(cause))? > patience
            {
                let cause =
                    self.fetcher.witness().explain(format_args!("{} gives nothing", partition.span.id));
                return Err(self
                    .retry
                    .error(format_args!("{cause}; gave up after {patience:?} (`retry_for`)")));
            }
        }
        let progress = |split: crate::source::Split| splits.all[split.index()].progress;
        let floor = splits.furthest_behind().map(progress);
        let ready = self.partitions.iter_mut().filter(|partition| partition.is_ready);
        let due = ready.filter(|partition| Some(progress(partition.split)) <= floor);
        if let Some(partition) = due.min_by_key(|partition| partition.last_turn) {
            self.turns += 1;
            partition.last_turn = self.turns;
            partition.take(haul, request.limit);
            splits.select(partition.split);
            return Ok(Status::More);
        }
        // What this round has read may change who is behind, once it has been processed.
        let may_change = splits.all.iter().any(|split| split.is_fresh);
        Ok(if !self.partitions.is_empty() && self.partitions.iter().all(Partition::has_ended) {
            Status::End
        } else if may_change && self.partitions.iter().any(|partition| partition.is_ready) {
            Status::More
        } else {
            Status::Quiet
        })
    }
}
