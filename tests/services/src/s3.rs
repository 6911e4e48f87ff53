//! The test bucket, for streamflow and for two other clients.
//!
//! Each gets a loopback endpoint and keys. Without keys, a client would ask the cloud's metadata address for some.

use crate::{output_of, setting};
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use std::process::Command;
use streamflow::connector::Place;
use streamflow::connector::s3::{S3, s3};

pub fn url(path: &str) -> String {
    format!("s3://{}/{path}", setting("S3_BUCKET"))
}

/// Gives `place` the test server and its keys.
pub fn served(place: Place<S3>) -> Place<S3> {
    place.endpoint(setting("S3_ENDPOINT")).credentials(setting("S3_ACCESS_KEY"), setting("S3_SECRET_KEY"))
}

pub fn at(path: &str) -> Place<S3> {
    served(s3(url(path)))
}

/// A folder that no other test, and no earlier run, has used.
pub fn new_folder() -> String {
    format!("test-{:016x}", fastrand::u64(..))
}

pub fn bare() -> AmazonS3 {
    let server = AmazonS3Builder::new().with_endpoint(setting("S3_ENDPOINT")).with_allow_http(true);
    let user =
        server.with_access_key_id(setting("S3_ACCESS_KEY")).with_secret_access_key(setting("S3_SECRET_KEY"));
    user.with_bucket_name(setting("S3_BUCKET")).build().unwrap()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

pub fn put(key: &str, content: impl Into<Vec<u8>>) {
    block_on(bare().put(&Path::parse(key).unwrap(), content.into().into())).unwrap();
}

/// Everything in `folder`, by its path from there, in order.
pub fn contents(folder: &str) -> Vec<(String, Vec<u8>)> {
    contents_in(&bare(), folder)
}

pub fn contents_in(store: &dyn ObjectStore, folder: &str) -> Vec<(String, Vec<u8>)> {
    let all = store.list(Some(&Path::from(folder))).and_then(async |object| {
        let bytes = store.get(&object.location).await?.bytes().await?;
        Ok((object.location.as_ref()[folder.len() + 1..].to_owned(), bytes.to_vec()))
    });
    let mut all: Vec<_> = block_on(all.try_collect()).unwrap();
    all.sort();
    all
}

/// What curl gets for `path`, which starts in the bucket.
pub fn curl(path: &str, options: &[&str]) -> String {
    let user = format!("{}:{}", setting("S3_ACCESS_KEY"), setting("S3_SECRET_KEY"));
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--show-error", "--fail", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &user]);
    curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]).args(options);
    output_of(curl.arg(format!("{}/{}{path}", setting("S3_ENDPOINT"), setting("S3_BUCKET"))))
}

/// How many multipart uploads have been begun in `folder`, and neither completed nor aborted.
pub fn open_uploads(folder: &str) -> usize {
    curl(&format!("?prefix={folder}&uploads="), &[]).matches("<UploadId>").count()
}
