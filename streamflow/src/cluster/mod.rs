//! One job on several machines.
//!
//! Start the body of the pipeline with `#![cluster]`, give the job a [`Cluster`], and run the same program on each host.
//!
//! ```no_run
//! use streamflow::prelude::*;
//!
//! pipeline! {
//!     #![cluster]
//!     source(file("/shared/book.txt").lines()).flat_map(words).key_by(|word| *word).at_end().count().print()
//! }
//! .cluster(&Cluster::from_env()?)
//! .run()?;
//! # Ok::<(), streamflow::Error>(())
//! ```

mod channel;
#[allow(missing_docs, reason = "it is public only for a hidden method of `Source`")]
pub(crate) mod division;
mod link;
pub(crate) mod meeting;
pub(crate) mod mesh;
mod parting;

pub use crate::source::slice::mirrored::{Mirrored, mirrored};

use crate::error::{Error, Flow};
use crate::time::{Interval, Length, minutes, secs};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fmt};

const MAX_PROCESSES: usize = 1024;
const MIN_SECRET_BYTES: usize = 16;

/// The processes that run a job together, and which of them this one is.
///
/// ```
/// use streamflow::prelude::*;
///
/// let cluster = Cluster::new(["10.0.0.1:7100", "10.0.0.2:7100"], 1, "sixteen bytes or more").timeout(secs(5));
/// assert_eq!(cluster.index(), 1);
/// ```
#[derive(Clone)]
pub struct Cluster {
    pub(crate) hosts: Vec<String>,
    index: usize,
    secret: Vec<u8>,
    listen_on: Option<String>,
    pub(crate) timeout: Interval,
    connect_timeout: Interval,
    bytes_sent: Arc<AtomicU64>,
}

impl Cluster {
    /// Every process gives the same `hosts`, each as `host:port`, and the same `secret` of at least 16 bytes.
    /// `index` is its own place among the hosts, from 0.
    pub fn new(
        hosts: impl IntoIterator<Item = impl Into<String>>,
        index: usize,
        secret: impl AsRef<[u8]>,
    ) -> Self {
        Self {
            hosts: hosts.into_iter().map(Into::into).collect(),
            index,
            secret: secret.as_ref().to_vec(),
            listen_on: None,
            timeout: secs(10),
            connect_timeout: minutes(2),
            bytes_sent: Arc::default(),
        }
    }

    /// Reads `STREAMFLOW_HOSTS`, which has commas between the hosts, `STREAMFLOW_INDEX` and `STREAMFLOW_SECRET`.
    ///
    /// # Errors
    ///
    /// If one is not set, or the index is not a number.
    pub fn from_env() -> Result<Self, Error> {
        let read = |name: &str, what: &str| {
            env::var(name).map_err(|_| Error::setup(format!("set the environment variable {name} to {what}")))
        };
        let hosts = read("STREAMFLOW_HOSTS", "the `host:port` of each process, with commas between them")?;
        let index = read("STREAMFLOW_INDEX", "this process's place in STREAMFLOW_HOSTS, from 0")?;
        let secret = read("STREAMFLOW_SECRET", "the same random text on every host")?;
        let not_a_number =
            |_| Error::setup(format!("STREAMFLOW_INDEX must be a number from 0, not {index:?}"));
        let index = index.trim().parse().map_err(not_a_number)?;
        Ok(Self::new(hosts.split(',').map(str::trim), index, secret.trim()))
    }

    /// How long a peer may be silent before it counts as lost: 10 seconds by default. A peer that is only busy is
    /// not silent.
    #[must_use]
    pub fn timeout(self, silence: impl Length) -> Self {
        Self { timeout: silence.into(), ..self }
    }

    /// How long a job that starts waits for all of its peers: 2 minutes by default.
    #[must_use]
    pub fn connect_timeout(self, wait: impl Length) -> Self {
        Self { connect_timeout: wait.into(), ..self }
    }

    /// Listens on `address`, such as `0.0.0.0:7100`, and not on this process's entry among the hosts.
    #[must_use]
    pub fn listen_on(self, address: impl Into<String>) -> Self {
        Self { listen_on: Some(address.into()), ..self }
    }

    /// This process's place among the hosts. The sinks are on process 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many bytes this process has written to its peers, in all jobs that were given this or a clone of it.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Flow {
        let (hosts, index) = (&self.hosts, self.index);
        let has_port = |host: &str| {
            host.rsplit_once(':')
                .is_some_and(|(name, port)| !name.is_empty() && matches!(port.parse(), Ok(1_u16..)))
        };
        let is_repeated = |&(place, host): &(usize, &String)| hosts[..place].contains(host);
        let problem = if !(1..=MAX_PROCESSES).contains(&hosts.len()) {
            format!("a cluster has from 1 to {MAX_PROCESSES} hosts, not {}", hosts.len())
        } else if index >= hosts.len() {
            format!("the index of this process is {index}, but the hosts go from 0 to {}", hosts.len() - 1)
        } else if let Some(host) = hosts.iter().find(|host| !has_port(host)) {
            format!("the host {host:?} is not of the form `host:port`")
        } else if let Some((_, host)) = hosts.iter().enumerate().find(is_repeated) {
            format!("the host {host:?} is listed twice; give each process a port of its own")
        } else if self.secret.len() < MIN_SECRET_BYTES {
            format!(
                "the cluster's secret needs at least {MIN_SECRET_BYTES} bytes; `openssl rand -hex 32` makes one"
            )
        } else if self.timeout.as_millis() <= 0 || self.connect_timeout.as_millis() <= 0 {
            "the cluster's `timeout` and `connect_timeout` must be longer than zero".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::setup(problem))
    }

    /// A key that every process has, and that tells nothing of the key for another `purpose`.
    pub(crate) fn key(&self, purpose: &str) -> [u8; 32] {
        hmac_sha256::HMAC::mac(purpose, &self.secret)
    }

    /// How errors call a process.
    pub(crate) fn name(&self, process: usize) -> String {
        format!("process {process} ({})", self.hosts[process])
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("hosts", &self.hosts)
            .field("index", &self.index)
            .finish_non_exhaustive()
    }
}

fn duration(length: Interval) -> Duration {
    Duration::from_millis(length.as_millis().unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "0123456789abcdef";

    #[test]
    fn settings_that_cannot_work_are_refused() {
        let refusal = |cluster: Cluster| cluster.check().unwrap_err().to_string();
        assert!(refusal(Cluster::new([""; 0], 0, SECRET)).contains("not 0"));
        assert!(refusal(Cluster::new(["a:1", "b:1"], 2, SECRET)).contains("from 0 to 1"));
        assert!(refusal(Cluster::new(["a:1", "b"], 0, SECRET)).contains("\"b\""));
        assert!(refusal(Cluster::new(["a:1", "b:0"], 0, SECRET)).contains("\"b:0\""));
        assert!(refusal(Cluster::new(["a:1", "a:1"], 0, SECRET)).contains("twice"));
        assert!(refusal(Cluster::new(["a:1"], 0, "short")).contains("16 bytes"));
        assert!(refusal(Cluster::new(["a:1"], 0, SECRET).timeout(secs(0))).contains("timeout"));
        Cluster::new(["a:1", "[::1]:2"], 1, SECRET).check().unwrap();
    }

    #[test]
    fn debug_leaves_the_secret_out() {
        assert_eq!(
            format!("{:?}", Cluster::new(["a:1"], 0, SECRET)),
            r#"Cluster { hosts: ["a:1"], index: 0, .. }"#
        );
    }
}
