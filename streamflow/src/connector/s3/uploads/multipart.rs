//! S3's own multipart uploads.

use super::{Answer, Upload, Uploads};
use crate::connector::s3::fault::other;
use object_store::aws::AmazonS3;
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::signer::{SignedUrlOptions, Signer};
use object_store::{Attribute, Attributes, ClientOptions, GetOptions, ObjectStore, PutPayload, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use std::sync::Arc;
use std::time::Duration;

/// The metadata by which an object tells which upload it came from.
const TOKEN: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("streamflow-upload"));

/// Keeps the HTTP client of a bucket, which is made last, for the one request that `object_store` lacks.
#[derive(Clone, Debug, Default)]
pub(in crate::connector::s3) struct SharedConnector(Arc<Mutex<Option<HttpClient>>>);

impl HttpConnector for SharedConnector {
    fn connect(&self, options: &ClientOptions) -> Result<HttpClient> {
        Ok(self.0.lock().insert(ReqwestConnector::default().connect(options)?).clone())
    }
}

pub(in crate::connector::s3) struct Multipart {
    s3: AmazonS3,
    root: Key,
    http: Option<HttpClient>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Page {
    upload: Vec<Entry>,
    is_truncated: bool,
    next_key_marker: String,
    next_upload_id_marker: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    upload_id: String,
}

impl Multipart {
    pub(in crate::connector::s3) fn new(s3: AmazonS3, root: Key, connector: &SharedConnector) -> Self {
        Self { s3, root, http: connector.0.lock().take() }
    }

    async fn page_after(&self, last: &Page) -> Result<Page> {
        let http = self.http.as_ref().ok_or_else(|| other("the client has a connector of its own"))?;
        let filters = [
            ("prefix", self.root.as_ref()),
            ("key-marker", &last.next_key_marker),
            ("upload-id-marker", &last.next_upload_id_marker),
        ];
        let query = filters.into_iter().filter(|(_, value)| !value.is_empty()).chain([("uploads", "")]);
        let (options, life) = (SignedUrlOptions::new().with_query(query), Duration::from_secs(900));
        let url = self.s3.signed_url_opts(reqwest::Method::GET, &Key::default(), life, &options).await?;
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.as_str().parse().map_err(other)?;
        let answer = http.execute(request).await.map_err(other)?;
        if !answer.status().is_success() {
            return Err(other(answer.status().to_string()));
        }
        quick_xml::de::from_reader(&answer.into_body().bytes().await.map_err(other)?[..]).map_err(other)
    }
}

impl Uploads for Multipart {
    fn create<'a>(&'a self, upload: &'a Upload) -> Answer<'a, String> {
        let attributes = Attributes::from_iter([(TOKEN, upload.token.clone())]);
        Box::pin(async { self.s3.create_multipart_opts(&upload.key()?, attributes.into()).await })
    }

    fn put<'a>(&'a self, upload: &'a Upload, index: usize, part: PutPayload) -> Answer<'a, String> {
        Box::pin(
            async move { Ok(self.s3.put_part(&upload.key()?, &upload.id, index, part).await?.content_id) },
        )
    }

    fn complete<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()> {
        let parts = upload.parts.iter().map(|receipt| PartId { content_id: receipt.clone() }).collect();
        Box::pin(async { self.s3.complete_multipart(&upload.key()?, &upload.id, parts).await.map(drop) })
    }

    /// The server moves no data, but may take some minutes.
    fn max_completion_weight(&self) -> u64 {
        32 << 20
    }

    fn is_published<'a>(&'a self, upload: &'a Upload) -> Answer<'a, bool> {
        Box::pin(async {
            let found =
                self.s3.get_opts(&upload.key()?, GetOptions { head: true, ..Default::default() }).await?;
            Ok(found.attributes.get(&TOKEN).is_some_and(|token| token.as_ref() == upload.token))
        })
    }

    fn abort<'a>(&'a self, upload: &'a Upload) -> Answer<'a, ()> {
        Box::pin(async { self.s3.abort_multipart(&upload.key()?, &upload.id).await })
    }

    fn unfinished(&self) -> Answer<'_, Vec<Upload>> {
        Box::pin(async {
            let (mut uploads, mut page) = (Vec::new(), Page::default());
            loop {
                let next = self.page_after(&page).await?;
                let is_stuck = next.next_upload_id_marker == page.next_upload_id_marker;
                page = next;
                let entries = page.upload.drain(..);
                uploads.extend(entries.map(|it| Upload {
                    key: it.key,
                    id: it.upload_id,
                    ..Upload::default()
                }));
                if !page.is_truncated || is_stuck {
                    return Ok(uploads);
                }
            }
        })
    }
}
