//! How to reach a cluster, and what every client of it shares: properties, logging and patience.
//!
//! What librdkafka says of a client or a connection passes through [`Secrets::hide`] on its way to a log or an error.

use super::native::Owner;
use crate::connector::retry::{DEFAULT_PATIENCE, Fault, GLANCE, Retry};
use crate::control::cancelled;
use crate::sink::JobInfo;
use crate::time::Interval;
use crate::{Error, Shutdown};
use crossbeam::channel::{RecvTimeoutError, bounded};
use parking_lot::Mutex;
use rdkafka::client::{Client, ClientContext};
use rdkafka::config::{ClientConfig, FromClientConfigAndContext, RDKafkaLogLevel as Level};
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::metadata::MetadataTopic;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// How long a topic that has just been created may be unknown to a broker.
const PROPAGATION: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Cluster {
    brokers: String,
    pub(super) properties: BTreeMap<String, String>,
    pub(super) patience: Interval,
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.properties.keys().collect();
        f.debug_struct("Cluster").field("brokers", &self.address()).field("properties", &names).finish()
    }
}

impl Cluster {
    pub(super) fn new(brokers: String) -> Self {
        Self { brokers, properties: BTreeMap::new(), patience: DEFAULT_PATIENCE }
    }

    /// Without any `user:password@`.
    fn address(&self) -> &str {
        self.brokers.rsplit('@').next().unwrap_or_default()
    }

    pub(super) fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    pub(super) fn retry(&self, verb: &str, job: &JobInfo) -> Retry {
        Retry::new(verb, &format!("Kafka at {}", self.address()), self.patience, job)
    }

    /// Refuses a property that the connector's guarantees depend on, unless it has the `needed` value.
    pub(super) fn reserve(&self, name: &str, needed: Option<&str>, why: &str) -> Result<(), Error> {
        match self.property(name) {
            Some(value) if Some(value) != needed => {
                Err(Error::setup(format!("the Kafka property `{name}` cannot be set: {why}")))
            }
            _ => Ok(()),
        }
    }

    /// The user's properties over `defaults`. Aliases of one property are given as `"name|alias"`.
    pub(super) fn config(&self, defaults: &[(&str, &dyn Display)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set_log_level(if self.property("debug").is_some() { Level::Debug } else { Level::Info });
        let common: [(_, &dyn Display); 4] = [
            ("bootstrap.servers", &self.brokers),
            ("client.id", &"streamflow"),
            // A client also waits for half of this between its first two connections.
            ("reconnect.backoff.ms|reconnect.backoff.max.ms", &20),
            // The default of 10 s would add up to that much to every outage.
            ("reconnect.backoff.max.ms|reconnect.backoff.ms", &1000),
        ];
        for (names, value) in common.iter().chain(defaults) {
            if names.split('|').all(|name| self.property(name).is_none()) {
                config.set(names.split('|').next().unwrap_or_default(), value.to_string());
            }
        }
        config.extend(self.properties.clone());
        config
    }

    /// Makes a client, which connects when it is first used.
    pub(super) fn client<T: FromClientConfigAndContext<Witness>>(
        &self,
        config: &ClientConfig,
    ) -> Result<T, Error> {
        for name in ["bootstrap.servers", "metadata.broker.list"] {
            self.reserve(name, Some(&self.brokers), "the brokers are the first argument of `kafka(..)`")?;
        }
        if self.brokers.contains('@') || self.brokers.trim().is_empty() {
            return Err(Error::setup(
                "Kafka's brokers are a list such as \"one:9092,two:9092\"; credentials go in the properties \
                 `sasl.username` and `sasl.password`",
            ));
        }
        let secrets = Arc::new(Secrets::among(&self.properties));
        let witness = Witness { secrets: Arc::clone(&secrets), heard: Mutex::default() };
        config.create_with_context(witness).map_err(|error| {
            // rdkafka's own wording has the value.
            let problem = match error {
                KafkaError::ClientConfig(_, cause, name, _) => {
                    format!("the Kafka property `{name}`: {cause}")
                }
                error => format!("Kafka's properties: {error}"),
            };
            Error::setup(format!("cannot use {}{}", secrets.hide(&problem), missing_feature(&problem)))
        })
    }
}

/// The way out, if `problem` is that librdkafka was built without something.
pub(super) fn missing_feature(problem: &str) -> &'static str {
    let problem = problem.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| problem.contains(word));
    if !cfg!(feature = "kafka-zstd") && mentions(&["zstd", "codec 0x4"]) {
        "; that needs streamflow's feature `kafka-zstd`"
    } else if !cfg!(feature = "kafka-tls") && mentions(&["openssl", "scram"]) {
        "; that needs streamflow's feature `kafka-tls`"
    } else {
        ""
    }
}

/// The values of the properties that may be secret, and each word of them, longest first.
struct Secrets(Vec<String>);

impl Secrets {
    fn among(properties: &BTreeMap<String, String>) -> Self {
        let marks = ["pass", "secret", "token", "key", "pem", "jaas", "oauthbearer.config", "user.info"];
        let secret = properties.iter().filter(|(name, _)| marks.iter().any(|mark| name.contains(mark)));
        let mut all = Vec::new();
        for (_, value) in secret.filter(|(_, value)| !value.is_empty()) {
            // A complaint about a list of settings quotes it from the one at fault.
            let words = value.split([' ', '\n', '=', '"', ';']).filter(|word| word.len() >= 4);
            all.extend(words.chain([value.as_str()]).map(str::to_owned));
        }
        all.sort_by_key(|secret| usize::MAX - secret.len());
        Self(all)
    }

    fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

/// Hears a client's log, errors and failed deliveries, whenever that is polled.
pub(super) struct Witness {
    secrets: Arc<Secrets>,
    pub(super) heard: Mutex<Heard>,
}

#[derive(Default)]
pub(super) struct Heard {
    /// When a connection last failed, and why.
    pub(super) complaint: Option<(Instant, String)>,
    /// Whether that was over credentials or certificates.
    is_refusal: bool,
    /// Why the first message that was not delivered was not.
    pub(super) undelivered: Option<Code>,
}

impl Witness {
    /// Adds the latest failure of a connection, which names the broker, to `cause`.
    pub(super) fn explain(&self, cause: impl Display) -> String {
        let cause = self.secrets.hide(&cause.to_string());
        match &self.heard.lock().complaint {
            Some((_, complaint)) => format!("{cause}; the last connection to fail was {complaint}"),
            None => cause,
        }
    }
}

impl ClientContext for Witness {
    fn log(&self, level: Level, facility: &str, text: &str) {
        let text = self.secrets.hide(text);
        // One set of properties serves clients of every kind, each of which says what it ignores.
        if level as i32 <= Level::Warning as i32 && facility != "CONFWARN" {
            tracing::warn!(facility, "librdkafka: {text}");
        } else {
            tracing::debug!(facility, "librdkafka: {text}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code();
        if matches!(code, Some(Code::AllBrokersDown | Code::PartitionEOF)) {
            return;
        }
        let heard = &mut *self.heard.lock();
        heard.complaint = Some((Instant::now(), self.secrets.hide(reason)));
        // A broker that goes down during the handshake has refused nothing.
        heard.is_refusal =
            matches!(code, Some(Code::Authentication | Code::SSL)) && !reason.contains("isconnected");
    }
}

impl ConsumerContext for Witness {}

pub(super) type Consumer = BaseConsumer<Witness>;

/// A client with a [`Witness`].
pub(super) trait Link: Owner {
    fn witness(&self) -> &Witness;

    /// Lets the witness hear whatever has happened, without waiting.
    fn listen(&self);

    /// Whether another attempt could mend `code`, which was the answer to `question`.
    fn fault(&self, question: impl Display, code: Code) -> Fault {
        self.listen();
        let cause = format!("{question}: {code}");
        if is_lasting(code) { Fault::Fatal(cause) } else { Fault::Transient(self.witness().explain(cause)) }
    }

    /// Repeats `attempt`, which is given its timeout, through an outage. If the client `is_new`, a refusal
    /// of its credentials ends that at once.
    fn persist<T>(
        &self,
        retry: &Retry,
        is_new: bool,
        mut attempt: impl FnMut(Duration) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        let (start, mut timeout) = (Instant::now(), Duration::from_millis(500));
        retry.run(|| {
            timeout = (timeout * 2).min(Duration::from_secs(8));
            let left = retry.patience().saturating_sub(start.elapsed()).max(Duration::from_millis(500));
            match attempt(timeout.min(left)) {
                Err(Fault::Transient(cause)) if is_new && self.witness().heard.lock().is_refusal => {
                    Err(Fault::Fatal(cause))
                }
                outcome => outcome,
            }
        })
    }

    /// How many partitions `topic` has. If it is unknown for long after it was first `missed`, there is none.
    fn partition_count(
        &self,
        topic: &str,
        timeout: Duration,
        missed: &mut Option<Instant>,
    ) -> Result<usize, Fault> {
        let question = format!("looking up topic `{topic}`");
        let metadata = self.client().fetch_metadata(Some(topic), timeout);
        let metadata = metadata.map_err(|error| self.fault(&question, code_of(&error)))?;
        match metadata.topics().first().map_or(Err(Code::UnknownTopicOrPartition), count_partitions) {
            Err(Code::UnknownTopicOrPartition)
                if missed.get_or_insert_with(Instant::now).elapsed() > PROPAGATION =>
            {
                Err(Fault::Fatal(format!("there is no topic `{topic}`")))
            }
            count => count.map_err(|code| self.fault(&question, code)),
        }
    }
}

pub(super) fn count_partitions(topic: &MetadataTopic) -> Result<usize, Code> {
    match (topic.error(), topic.partitions().len()) {
        (Some(error), _) => Err(error.into()),
        (None, 0) => Err(Code::LeaderNotAvailable),
        (None, count) => Ok(count),
    }
}

pub(super) fn code_of(error: &KafkaError) -> Code {
    error.rdkafka_error_code().unwrap_or(Code::Unknown)
}

/// Whether `code` is a refusal that would only be repeated. An outage or an election has too many faces to list.
pub(super) fn is_lasting(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        TopicAuthorizationFailed
            | GroupAuthorizationFailed
            | ClusterAuthorizationFailed
            | TransactionalIdAuthorizationFailed
            | Fenced
            | ProducerFenced
            | UnknownMemberId
            | InvalidArgument
            | InvalidTopic
            | InvalidRecord
            | InvalidTimestamp
            | MessageSizeTooLarge
            | MessageBatchTooLarge
            | UnsupportedFeature
            | UnsupportedVersion
            | UnsupportedCompressionType
    )
}

impl Owner for Consumer {
    fn client(&self) -> &Client<impl ClientContext> {
        rdkafka::consumer::Consumer::client(self)
    }
}

impl Link for Consumer {
    fn witness(&self) -> &Witness {
        self.context()
    }

    fn listen(&self) {
        while self.has_events() {
            let _heard_by_the_witness = self.poll(Duration::ZERO);
        }
    }
}

/// A client that is closed on a thread of its own, since that may wait for a name server or a broker.
pub(super) struct Detached<T: Owner>(Option<T>);

impl<T: Owner> Detached<T> {
    pub(super) fn new(client: T) -> Arc<Self> {
        Arc::new(Self(Some(client)))
    }
}

impl<T: Owner> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only when dropped")
    }
}

impl<T: Owner> Owner for Detached<T> {
    fn client(&self) -> &Client<impl ClientContext> {
        T::client(self)
    }
}

impl<T: Owner> Drop for Detached<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        // Without a thread, the closure is dropped here, and the client with it.
        let _ = spawn(move || drop(client));
    }
}

pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    thread::Builder::new().name("streamflow-kafka".to_owned()).spawn(work)?;
    Ok(())
}

/// Does `work`, which cannot be interrupted, on another thread. Gives `None` if the job is told to end first.
pub(super) fn unless_ended<T: Send + 'static>(
    retry: &Retry,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<Option<T>, Error> {
    let (answer, reply) = bounded(1);
    spawn(move || drop(answer.send(work())))?;
    loop {
        match (reply.recv_timeout(GLANCE), retry.wish()) {
            (_, Some(Shutdown::Cancel)) => return Err(cancelled()),
            (Ok(Ok(done)), _) => return Ok(Some(done)),
            (Ok(Err(error)), None | Some(Shutdown::Drain)) => return Err(error),
            (_, Some(_)) => return Ok(None),
            (Err(RecvTimeoutError::Disconnected), None) => return Err(retry.error("the client panicked")),
            (Err(RecvTimeoutError::Timeout), None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_whole_or_in_part() {
        let properties = [
            ("sasl.password", "pw"),
            ("sasl.oauthbearer.config", "scope=orders odd=s3cret"),
            ("client.id", "shop"),
        ];
        let secrets = Secrets::among(&properties.map(|(name, value)| (name.into(), value.into())).into());
        assert_eq!(secrets.hide("shop: pw is wrong, at: odd=s3cret"), "shop: *** is wrong, at: odd=***");
    }
}
