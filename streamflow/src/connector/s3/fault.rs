//! Says whether a failed request is worth repeating, and what went wrong.
//!
//! A server's complaint may quote the request, session token and all, so only its code and message are passed on.

use object_store::client::{HttpError, HttpErrorKind};
use object_store::{Error, RetryError};
use serde::Deserialize;
use std::error::Error as Cause;
use std::io::{self, ErrorKind};

pub(super) enum Verdict {
    Passing,
    /// A condition that does not hold is `AlreadyExists`.
    Final(ErrorKind),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Complaint {
    code: String,
    message: String,
}

impl Complaint {
    fn of(answer: &RetryError) -> Self {
        answer.body().and_then(|body| quick_xml::de::from_str(body).ok()).unwrap_or_default()
    }
}

fn causes(error: &Error) -> impl Iterator<Item = &(dyn Cause + 'static)> {
    std::iter::successors(Some(error as &dyn Cause), |&cause| cause.source())
}

fn find<T: Cause + 'static>(error: &Error) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

pub(super) fn judge(error: &Error) -> Verdict {
    let is_busy = |answer: &RetryError| {
        matches!(answer.status().map(u16::from), Some(408 | 429 | 500 | 502..=504))
            || [
                "InternalError",
                "SlowDown",
                "ServiceUnavailable",
                "RequestTimeout",
                "ConditionalRequestConflict",
            ]
            .contains(&Complaint::of(answer).code.as_str())
    };
    let is_cut_off = |cause: &HttpError| cause.kind() != HttpErrorKind::InvalidRequest;
    if find(error).is_some_and(is_busy) || find(error).is_some_and(is_cut_off) {
        return Verdict::Passing;
    }
    Verdict::Final(match error {
        Error::NotFound { .. } => ErrorKind::NotFound,
        Error::Precondition { .. } | Error::AlreadyExists { .. } => ErrorKind::AlreadyExists,
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => ErrorKind::PermissionDenied,
        Error::NotImplemented { .. } | Error::NotSupported { .. } => ErrorKind::Unsupported,
        _ => ErrorKind::Other,
    })
}

pub(super) fn describe(error: &Error) -> String {
    match find::<RetryError>(error).and_then(|answer| Some((answer.status()?, Complaint::of(answer)))) {
        Some((status, Complaint { code, .. })) if code.is_empty() => status.to_string(),
        Some((status, Complaint { code, message })) => format!("{status}, {code}: {message}"),
        None if find::<RetryError>(error).is_some() || find::<HttpError>(error).is_some() => {
            causes(error).last().map(ToString::to_string).unwrap_or_default()
        }
        None => error.to_string(),
    }
}

/// A failure that is not the client's own.
pub(super) fn other(cause: impl Into<Box<dyn Cause + Send + Sync>>) -> Error {
    Error::Generic { store: "S3", source: cause.into() }
}

/// `None` for a failure of the given `kind`.
pub(super) fn unless<T>(kind: ErrorKind, outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == kind => Ok(None),
        outcome => outcome.map(Some),
    }
}
