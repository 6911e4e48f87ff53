//! A topic as a sink. With checkpoints its messages go through an [`Outbox`], and otherwise straight out.

use super::cluster::unless_ended;
use super::formats::Spell;
use super::parcel::{Parts, pack};
use super::protocol::Protocol;
use super::sender::{Sender, size_limit};
use super::topics::{PROGRESS_SUFFIX, Selection, check_name};
use super::transactions::{Transactor, create_progress_topic};
use super::{Kafka, Topic};
use crate::checkpoint::Saved;
use crate::connector::outbox::Outbox;
use crate::connector::retry::{Fault, Retry};
use crate::error::{Error, Flow};
use crate::sink::{JobInfo, Prepared, Sink, Specimen};
use std::mem;
use std::sync::Arc;

/// The most that Kafka's framing adds to a parcel.
const OVERHEAD: usize = 64;
/// How much a sink without an outbox gathers before it gives that to the producer.
const GATHERED_BYTES: usize = 16 << 10;

pub struct Writer {
    route: Route,
    /// Such as "topic `totals`".
    name: String,
    size_limit: (usize, &'static str),
}

enum Route {
    Direct(Direct),
    Staged(Box<Outbox<Protocol<Transactor>>>),
}

struct Direct {
    sender: Arc<Sender>,
    retry: Retry,
    parcels: Vec<u8>,
    /// Where the last whole parcel ends. An error or panic in encoding leaves more behind it.
    whole: usize,
    /// Whether anything has been sent since the last flush.
    is_unconfirmed: bool,
    has_failed: bool,
}

impl Direct {
    fn new(sender: Arc<Sender>, retry: Retry) -> Self {
        Self { sender, retry, parcels: Vec::new(), whole: 0, is_unconfirmed: false, has_failed: false }
    }

    #[inline]
    fn write(&mut self, pack: impl FnOnce(&mut Vec<u8>) -> Flow) -> Flow {
        self.parcels.truncate(self.whole);
        pack(&mut self.parcels)?;
        (self.whole, self.is_unconfirmed) = (self.parcels.len(), true);
        if self.whole >= GATHERED_BYTES { self.send(Sender::check) } else { Ok(()) }
    }

    /// It waits, since a job that goes idle would not hear of a failure.
    fn flush(&mut self) -> Flow {
        let then = if mem::take(&mut self.is_unconfirmed) { Sender::flush } else { Sender::check };
        self.send(then)
    }

    /// After a failure nothing more is tried: a job that fails still flushes, and must not wait again.
    fn send(&mut self, then: fn(&Sender) -> Result<(), Fault>) -> Flow {
        if self.has_failed {
            return Err(self.retry.error("an earlier write failed"));
        }
        let sent = self.sender.send_all(&self.parcels[..mem::take(&mut self.whole)]);
        sent.and_then(|()| then(&self.sender)).map_err(|fault| {
            self.has_failed = true;
            match fault {
                Fault::Transient(cause) | Fault::Busy(cause) | Fault::Fatal(cause) => self.retry.error(cause),
                Fault::Other(error) => error,
            }
        })
    }
}

impl Writer {
    fn open(kafka: &Kafka, job: &JobInfo, restored: Option<Saved>) -> Result<Self, Error> {
        let (mut cluster, retry) = (kafka.cluster.clone(), kafka.cluster.retry("write to", job));
        let topic = match kafka.topics.checked()? {
            Selection::Names(mut names) if names.len() == 1 => names.remove(0),
            _ => return Err(Error::setup("a Kafka sink writes to one topic")),
        };
        let is_exact = job.has_checkpoints && !kafka.is_at_least_once;
        // What an earlier run staged is owed, whatever this one does.
        let needs_outbox = is_exact || restored.is_some();
        let progress_topic =
            kafka.progress_topic.clone().unwrap_or_else(|| format!("{topic}{PROGRESS_SUFFIX}"));
        if needs_outbox {
            check_name(&progress_topic)?;
        }
        cluster.properties.remove("transactional.id");
        let sender = Arc::new(Sender::new(&cluster, &topic, &retry, None)?);

        let needs = (Arc::clone(&sender), topic.clone(), progress_topic.clone(), retry.clone());
        unless_ended(&retry, move || {
            let (sender, topic, progress_topic, retry) = needs;
            sender.require(&topic)?;
            if needs_outbox {
                create_progress_topic(&cluster, &progress_topic, &retry)?;
                sender.require(&progress_topic).map_err(|error| {
                    let advice = "exactly-once output needs it: create it with `cleanup.policy=compact`";
                    Error::of(error.kind(), format!("{error}; {advice}"))
                })?;
            }
            Ok(())
        })?;

        let name = format!("topic `{topic}`");
        let client = Transactor {
            cluster: kafka.cluster.clone(),
            topic,
            progress_topic,
            retry: retry.clone(),
            session: None,
        };
        let outbox = needs_outbox.then(|| Outbox::open(Protocol::new(client), retry.clone(), job, restored));
        let route = match outbox.transpose()?.filter(|_| is_exact) {
            Some(outbox) => Route::Staged(Box::new(outbox)),
            None => Route::Direct(Direct::new(sender, retry)),
        };
        Ok(Self { route, name, size_limit: size_limit(&kafka.cluster) })
    }

    /// A message that is too long is refused here, before a checkpoint can hold it.
    #[inline]
    fn write(&mut self, pack: impl FnOnce(&mut Vec<u8>) -> Flow) -> Flow {
        let Self { route, name, size_limit: (most, property) } = self;
        let checked = |out: &mut Vec<u8>| {
            let start = out.len();
            let packed = pack(out).and_then(|()| match out.len() - start + OVERHEAD {
                size if size <= *most => Ok(()),
                size => Err(Error::new(format!(
                    "it takes {size} bytes, and the property `{property}` allows {most}"
                ))),
            });
            packed.map_err(|cause| Error::new(format!("cannot write a record to {name}: {cause}")))
        };
        match route {
            Route::Direct(direct) => direct.write(checked),
            Route::Staged(outbox) => outbox.write(checked),
        }
    }
}

/// Only `T = ()` is a sink, which lets `.json()` infer it without naming the record type.
#[diagnostic::do_not_recommend]
impl<F: Spell<S::Value>, S: Parts<R>, R> Sink<R> for Topic<F, (), S> {
    fn restore(&mut self, prepared: Saved) -> Flow {
        self.prepared = Some(prepared);
        Ok(())
    }

    fn open(&mut self, job: &JobInfo) -> Flow {
        self.writer =
            Some((Writer::open(&self.reader.kafka, job, self.prepared.take())?, self.format.encoder()));
        Ok(())
    }

    fn foresee<X: Specimen>(&mut self) {
        if let Some((_, encoder)) = self.writer.as_mut().filter(|_| S::IS_BARE) {
            F::foresee::<X>(encoder);
        }
    }

    #[inline]
    fn write(&mut self, record: R) -> Flow {
        let (writer, encoder) = self.writer.as_mut().expect("a sink is opened before it is written");
        writer.write(|out| pack::<S, R>(&record, out, |value, out| F::spell(encoder, value, out)))
    }

    fn flush(&mut self) -> Flow {
        match &mut self.writer {
            Some((Writer { route: Route::Direct(direct), .. }, _)) => direct.flush(),
            _ => Ok(()),
        }
    }

    fn prepare(&mut self) -> Result<Prepared, Error> {
        match &mut self.writer {
            Some((Writer { route: Route::Staged(outbox), .. }, _)) => outbox.prepare(),
            _ => Sink::<R>::flush(self).map(|()| Prepared::default()),
        }
    }

    fn commit(&mut self) -> Flow {
        match &mut self.writer {
            Some((Writer { route: Route::Staged(outbox), .. }, _)) => outbox.commit(),
            _ => Ok(()),
        }
    }
}
