//! From a URL to a connection.

use super::write::Loader;
use super::{DIALECT, Session};
use crate::connector::Database;
use crate::connector::database::client::{Access, Client, Dialect, Server};
use crate::connector::retry::{CONNECT_TIMEOUT, Fault, KEEPALIVE};
use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres_native_tls::MakeTlsConnector;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Config, NoTls, Socket};

const EXAMPLE: &str = "postgres://user:password@host:5432/database";
const FAREWELL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(super) struct Cluster {
    config: Config,
    /// Making one reads all of the system's certificates, so there is none if TLS is disabled.
    pub(super) tls: Option<MakeTlsConnector>,
    /// Whether the server has taken keys that differ in their bytes for the same.
    pub(super) has_loose_keys: Arc<AtomicBool>,
}

impl Cluster {
    pub(super) fn locate(database: &Database) -> Result<Arc<dyn Server>, String> {
        let (url, root) = without_verification(database.url()?);
        let complain =
            |error: tokio_postgres::Error| error.source().map(ToString::to_string).unwrap_or_default();
        let mut config: Config =
            url.parse().map_err(|error| database.malformed(EXAMPLE, &complain(error)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(database.malformed(EXAMPLE, "it names no host"));
        }
        if database.needs_tls || root.is_some() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_keepalives_interval().is_none() {
            config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE).keepalives_retries(3);
        }
        let root = database.root_certificate.clone().or(root.filter(|root| root != Path::new("system")));
        let mode = config.get_ssl_mode();
        let tls = (mode != SslMode::Disable).then(|| connector(mode == SslMode::Require, root.as_deref()));
        let tls = tls.transpose().map_err(|cause| match &root {
            Some(root) => format!("cannot read the certificates in {}: {cause}", root.display()),
            None => format!("cannot set up TLS: {cause}"),
        })?;
        Ok(Arc::new(Self { config, tls, has_loose_keys: Arc::default() }))
    }
}

/// Takes out of a URL what libpq knows and the client does not, and gives its `sslrootcert`.
fn without_verification(url: &str) -> (String, Option<PathBuf>) {
    let is_a_url = url.contains("://");
    let (base, options) =
        url.split_at(if is_a_url { url.find('?').map_or(url.len(), |at| at + 1) } else { 0 });
    let (mut kept, mut root, separator) = (Vec::new(), None, if is_a_url { "&" } else { " " });
    for option in options.split(separator) {
        match option.split_once('=') {
            Some(("sslrootcert", path)) if is_a_url => {
                root = Some(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()))
            }
            Some(("sslrootcert", path)) => root = Some(path.trim_matches('\'').into()),
            Some(("sslmode", "verify-ca" | "verify-full")) => kept.push("sslmode=require"),
            _ => kept.push(option),
        }
    }
    (format!("{base}{}", kept.join(separator)), root)
}

/// TLS that was not asked for only stands in for plain text, so as with libpq, any certificate will do.
fn connector(verifies: bool, root: Option<&Path>) -> Result<MakeTlsConnector, Box<dyn Error>> {
    let mut builder = TlsConnector::builder();
    builder.danger_accept_invalid_certs(!verifies).disable_built_in_roots(!verifies);
    postgres_native_tls::set_postgresql_alpn(&mut builder);
    if let Some(root) = root {
        let certificates = Certificate::stack_from_pem(&std::fs::read(root)?)?;
        if certificates.is_empty() {
            return Err("there are none".into());
        }
        certificates.into_iter().fold(&mut builder, |builder, root| builder.add_root_certificate(root));
    }
    Ok(MakeTlsConnector::new(builder.build()?))
}

impl Server for Cluster {
    fn address(&self) -> String {
        let name = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        };
        let mut hosts: Vec<_> = self.config.get_hosts().iter().map(name).collect();
        hosts.extend(self.config.get_hostaddrs().iter().skip(hosts.len()).map(ToString::to_string));
        let ports = self.config.get_ports().iter().copied().cycle().chain(std::iter::repeat(5432));
        let all: Vec<_> = hosts.iter().zip(ports).map(|(host, port)| format!("{host}:{port}")).collect();
        format!("PostgreSQL at {}", all.join(","))
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn connect(&self, _: Access) -> Result<Box<dyn Client>, Fault> {
        let runtime = runtime()?;
        let (client, task) = match self.tls.clone() {
            Some(tls) => runtime.block_on(open(&self.config, tls))?,
            None => runtime.block_on(open(&self.config, NoTls))?,
        };
        Ok(Box::new(Session {
            loader: Loader::default(),
            client,
            driver: Driver { runtime, task },
            cluster: self.clone(),
        }))
    }
}

async fn open(
    config: &Config,
    tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
) -> Result<(tokio_postgres::Client, JoinHandle<()>), Fault> {
    let (client, connection) = config.connect(tls).await?;
    // The client hears of whatever ends the connection.
    Ok((client, tokio::spawn(async { drop(connection.await) })))
}

pub(super) fn runtime() -> Result<Runtime, crate::Error> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

/// Moves a connection's bytes while its thread waits for something.
pub(super) struct Driver {
    runtime: Runtime,
    task: JoinHandle<()>,
}

impl Driver {
    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(async { tokio::time::timeout(FAREWELL, &mut self.task).await });
    }
}
