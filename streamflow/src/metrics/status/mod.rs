//! A web page that shows a running job.
//!
//! The page is three fixed files. Its script asks for `/status.json` once a second and writes what it
//! gets as text nodes, so no name or message is ever read as markup.

mod address;
mod json;
mod prometheus;
mod routes;
mod server;

pub use address::StatusAddress;

use super::{Metrics, Observer, Phase, Snapshot};
use crate::Error;
use parking_lot::Mutex;
use server::Server;
use std::fmt;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

/// A web page with a job's graph, its figures and what its windows wait for, and `/metrics` for Prometheus.
///
/// It is served until its job and every clone have been dropped, so keep a clone to see how the job
/// ended. It shows one job at a time.
///
/// ```
/// use streamflow::metrics::StatusPage;
/// use streamflow::prelude::*;
///
/// let page = StatusPage::bind(0)?;
/// eprintln!("see {}", page.url());
/// pipeline! { source(0..1000).discard() }.status_page(page).run()?;
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone)]
pub struct StatusPage {
    server: Arc<Server>,
    latest: Arc<Latest>,
}

impl StatusPage {
    /// Starts serving on a port of 127.0.0.1, or at any other [`StatusAddress`]. Port 0 takes a free one.
    ///
    /// # Errors
    ///
    /// If the port is in use, or the address is not one of this machine's.
    pub fn bind(address: impl Into<StatusAddress>) -> Result<Self, Error> {
        let latest = Arc::new(Latest(Mutex::new((Arc::default(), Instant::now()))));
        let shown = Arc::clone(&latest);
        let server = Server::start(
            address.into().0,
            Box::new(move |request, served| routes::reply(request, served, &shown)),
        )?;
        let page = Self { server: Arc::new(server), latest };
        tracing::info!(url = page.url(), "serving the status page");
        Ok(page)
    }

    /// Where it listens, with the port that it was given.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// What to open in a browser.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address())
    }
}

impl fmt::Debug for StatusPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StatusPage").field("address", &self.address()).finish_non_exhaustive()
    }
}

/// The last snapshot, and when it was taken.
struct Latest(Mutex<(Arc<Snapshot>, Instant)>);

impl Latest {
    fn set(&self, snapshot: &Snapshot) {
        *self.0.lock() = (Arc::new(snapshot.clone()), Instant::now());
    }

    /// An idle job takes no snapshots, but its time still passes.
    fn get(&self) -> Snapshot {
        let (snapshot, taken) = self.0.lock().clone();
        let mut snapshot = Arc::unwrap_or_clone(snapshot);
        if snapshot.phase == Phase::Running {
            snapshot.elapsed += taken.elapsed();
        }
        snapshot
    }
}

/// A job's end of its page.
pub(crate) enum Publisher {
    /// It is bound when the job starts, which is where an error can be returned.
    #[cfg_attr(not(feature = "settings"), expect(dead_code, reason = "only `JobOptions` binds late"))]
    Unbound(StatusAddress),
    Bound(StatusPage),
}

impl Observer for Publisher {
    fn start(&mut self, _: &Metrics) -> Result<(), Error> {
        if let Self::Unbound(address) = *self {
            let page = StatusPage::bind(address)?;
            if address.0.port() == 0 {
                // Whoever asked for any port has no other way to learn which.
                let _stderr_is_closed = writeln!(std::io::stderr(), "status page: {}", page.url());
            }
            *self = Self::Bound(page);
        }
        Ok(())
    }

    fn update(&mut self, snapshot: &Snapshot) {
        if let Self::Bound(page) = self {
            page.latest.set(snapshot);
        }
    }
}
