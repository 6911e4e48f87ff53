//! A topic as a sink. With checkpoints its messages go through an [`Outbox`], and otherwise straight out.

use super::cluster::unless_ended;
use super::formats::Spell;
use super::parcel::{Parts, pack};
use super::protocol::Protocol;
use super::sender::Sender;
use super::topics::{PROGRESS_SUFFIX, Selection, check_name};
use super::transactions::{Transactor, create_progress_topic};
use super::{Kafka, Topic};
use crate::checkpoint::Saved;
use crate::connector::outbox::Outbox;
use crate::connector::retry::{Fault, Retry};
use crate::error::{Error, Flow};
use crate::sink::{JobInfo, Prepared, Sink, Specimen};
use std::sync::Arc;

/// The most that Kafka's framing adds to a parcel.
const OVERHEAD: usize = 64;

pub struct Writer {
    route: Route,
    /// Such as "topic `totals`".
    name: String,
    max_message_bytes: usize,
}

enum Route {
    Direct(Direct),
    Staged(Box<Outbox<Protocol<Transactor>>>),
}

struct Direct {
    sender: Arc<Sender>,
    retry: Retry,
    parcel: Vec<u8>,
    /// How many messages have been sent since the last flush.
    unconfirmed: u64,
    has_failed: bool,
}

impl Direct {
    /// After a failure nothing more is tried: a job that fails still flushes, and must not wait again.
    #[inline]
    fn attempt(&mut self, work: impl FnOnce(&Sender, &[u8]) -> Result<(), Fault>) -> Flow {
        if self.has_failed {
            return Err(self.retry.error("an earlier write failed"));
        }
        work(&self.sender, &self.parcel).map_err(|fault| {
            self.has_failed = true;
            match fault {
                Fault::Transient(cause) | Fault::Busy(cause) | Fault::Fatal(cause) => self.retry.error(cause),
                Fault::Other(error) => error,
            }
        })
    }

    #[inline]
    fn write(&mut self, pack: impl FnOnce(&mut Vec<u8>) -> Flow) -> Flow {
        self.parcel.clear();
        pack(&mut self.parcel)?;
        self.unconfirmed += 1;
        let is_time_to_look = self.unconfirmed.is_multiple_of(1024);
        self.attempt(|sender, parcel| {
            sender.send_all(parcel)?;
            if is_time_to_look { sender.check() } else { Ok(()) }
        })
    }

    /// It waits, since a job that goes idle would not hear of a failure.
    fn flush(&mut self) -> Flow {
        match std::mem::take(&mut self.unconfirmed) {
            0 => self.attempt(|sender, _| sender.check()),
            _ => self.attempt(|sender, _| sender.flush()),
        }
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
        let max_message_bytes = cluster.property("message.max.bytes").and_then(|text| text.parse().ok());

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
            None => {
                Route::Direct(Direct { sender, retry, parcel: Vec::new(), unconfirmed: 0, has_failed: false })
            }
        };
        Ok(Self { route, name, max_message_bytes: max_message_bytes.unwrap_or(1_000_000) })
    }

    /// A message that is too long is refused here, before a checkpoint can hold it.
    #[inline]
    fn write(&mut self, pack: impl FnOnce(&mut Vec<u8>) -> Flow) -> Flow {
        let Self { route, name, max_message_bytes } = self;
        let checked = |out: &mut Vec<u8>| {
            let start = out.len();
            let packed = pack(out).and_then(|()| match out.len() - start + OVERHEAD {
                size if size <= *max_message_bytes => Ok(()),
                size => Err(Error::new(format!(
                    "it takes {size} bytes, and the property `message.max.bytes` allows {max_message_bytes}"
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
