//! A store as the user has described it, what errors call it, and the way to a [`Client`] of it.

use super::client::Client;
use super::uploads::{Multipart, Pieces, SharedConnector, Uploads};
use crate::Error;
use crate::connector::retry::Retry;
use crate::control::Watch;
use crate::time::Interval;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path as Key;
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use std::io;
use std::sync::Arc;

const SCHEME: &str = "s3://";

type Change = Arc<dyn Fn(AmazonS3Builder) -> AmazonS3Builder + Send + Sync>;

#[derive(Clone)]
pub(super) struct Bucket {
    pub(super) backend: Backend,
    pub(super) patience: Interval,
}

#[derive(Clone)]
pub(super) enum Backend {
    /// It has no `name` if its URL is not one of a bucket.
    Amazon {
        name: Option<String>,
        settings: Vec<Change>,
    },
    Given(Arc<dyn ObjectStore>),
    /// A given store with settings that cannot reach it.
    Misconfigured(String),
}

/// The bucket and the path of a URL. Nothing is kept of any other text, which may hold a password.
pub(super) fn split(url: &str) -> (Option<String>, &str) {
    let rest = url.strip_prefix(SCHEME).unwrap_or(url);
    let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
    let is_a_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if is_a_name { (Some(name.to_owned()), path) } else { (None, "") }
}

/// Takes `path` as it stands, with no escapes.
pub(super) fn key(path: &str) -> io::Result<Key> {
    Key::parse(path).map_err(|cause| refusal(format!("it is not a usable key: {cause}")))
}

/// The path of `name` in `folder`. Either may be empty.
pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { [folder, name].concat() } else { format!("{folder}/{name}") }
}

pub(super) fn refusal(problem: impl Into<String>) -> io::Error {
    io::Error::other(Error::setup(problem.into()))
}

impl Backend {
    pub(super) fn label(&self) -> String {
        match self {
            Self::Amazon { name, .. } => format!("{SCHEME}{}", name.as_deref().unwrap_or("..")),
            Self::Given(store) => store.to_string(),
            Self::Misconfigured(label) => label.clone(),
        }
    }
}

impl Bucket {
    pub(super) fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.backend.label())
    }

    /// The bucket and the path that `name` stands for, if these settings can reach them.
    pub(super) fn find<'a>(&self, name: &'a str) -> Option<(Self, &'a str)> {
        let Backend::Amazon { settings, .. } = &self.backend else {
            return Some((self.clone(), name.strip_prefix(&self.name_of(""))?));
        };
        let (name, path) = name.starts_with(SCHEME).then(|| split(name))?;
        Some((Self { backend: Backend::Amazon { name, settings: settings.clone() }, ..*self }, path))
    }

    /// Sends nothing yet. What the client uploads is in the folder `root`.
    pub(super) fn connect(&self, root: &str, watch: &Watch) -> io::Result<Client> {
        let client = |store, uploads: Box<dyn Uploads>, address: String, identity| {
            let retry = Retry::heeding("reach", &address, self.patience, watch);
            Client::new(store, uploads, retry, address, identity)
        };
        match &self.backend {
            Backend::Amazon { name: Some(name), settings } => {
                let connector = SharedConnector::default();
                // `Client` does the timing and the retrying.
                let builder = AmazonS3Builder::from_env()
                    .with_bucket_name(name)
                    .with_http_connector(connector.clone())
                    .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
                    .with_config(Setting::Client(ClientConfigKey::Timeout), "1day");
                let builder = settings.iter().fold(builder, |builder, change| change(builder));
                let address = address_of(&builder)?;
                let s3 = builder.build().map_err(|cause| refusal(cause.to_string()))?;
                let (uploads, identity) =
                    (Multipart::new(s3.clone(), key(root)?, &connector), join(&address, name));
                client(Arc::new(s3), Box::new(uploads), address, identity)
            }
            Backend::Given(store) => {
                let (uploads, identity) =
                    (Pieces::new(store, key(root)?), format!("{store} at {:p}", store.as_ref()));
                client(Arc::clone(store), Box::new(uploads), store.to_string(), identity)
            }
            Backend::Amazon { name: None, .. } => Err(refusal(
                "`s3` takes `s3://bucket/path`; give a server to `.endpoint(..)` and keys to `.credentials(..)`",
            )),
            Backend::Misconfigured(_) => Err(refusal(
                "`endpoint`, `region`, `credentials` and `configure` are for `s3(..)`; set up the store itself",
            )),
        }
    }
}

fn address_of(builder: &AmazonS3Builder) -> io::Result<String> {
    let setting = |name| builder.get_config_value(&name);
    let Some(endpoint) = setting(Setting::S3Endpoint).or_else(|| setting(Setting::Endpoint)) else {
        return Ok(format!("Amazon S3 in {}", setting(Setting::Region).as_deref().unwrap_or("us-east-1")));
    };
    let is_plain = |url: reqwest::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
    if endpoint.contains('@') || !endpoint.parse().is_ok_and(is_plain) {
        return Err(refusal("its endpoint is not of the form `https://host:port`, with no user or password"));
    }
    Ok(endpoint.trim_end_matches('/').to_owned())
}
