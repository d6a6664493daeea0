//! Says why a request failed, and whether others would.
//!
//! The crate's own messages are not passed on: they quote the server, whose answer may quote the access key and the
//! session token.

use std::error::Error;

use object_store::client::HttpError;
use object_store::{Error as StoreError, RetryError};

use crate::storage::bucket::Failure;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    List,
    Write,
    Remove,
}

pub(super) fn explained(error: &StoreError, access: Access) -> Failure {
    let causes = || std::iter::successors(Some(error as &(dyn Error + 'static)), |&cause| cause.source());
    let request = causes().find_map(|cause| cause.downcast_ref::<RetryError>());
    let (status, code) = (request.and_then(RetryError::status), request.and_then(RetryError::body).and_then(code));
    let is_cut_off = causes().any(|cause| cause.is::<HttpError>());
    let innermost = without_quotation(&causes().last().map(ToString::to_string).unwrap_or_default());
    let cause = match (status, code) {
        (Some(status), Some(code)) => format!("the server answered {status} ({code})"),
        (Some(status), None) => format!("the server answered {status}"),
        _ if innermost.contains("scheme is not allowed") => {
            "the endpoint is not https; allow that with AWS_ALLOW_HTTP=true, or the like for another provider"
                .to_owned()
        }
        _ if is_cut_off => format!("there is no answer from the server: {innermost}"),
        _ => innermost,
    };
    let is_of_one_object = matches!(access, Access::Read | Access::Remove);
    match error {
        StoreError::InvalidPath { source } => {
            Failure::OfObject(format!("it has a key that cannot be reached, which must be renamed: {source}"))
        }
        _ if matches!(code, Some("NoSuchBucket" | "ContainerNotFound")) => Failure::Outage(cause),
        StoreError::NotFound { .. } if is_of_one_object => Failure::Absent,
        // One object may be archived or another's, but a run that may not write can do nothing.
        StoreError::PermissionDenied { .. } if access != Access::Write => Failure::OfObject(cause),
        // Where keys are kept as files, one cannot also be a folder.
        StoreError::AlreadyExists { .. } => Failure::OfObject(cause),
        // S3 refuses a removal inside an answer of 200.
        _ if access == Access::Remove && status.is_none() && !is_cut_off => Failure::OfObject(cause),
        _ => Failure::Outage(cause),
    }
}

/// The word that names an error in an answer, such as `AccessDenied`.
fn code(answer: &str) -> Option<&str> {
    let (code, _) = answer.split_once("<Code>")?.1.split_once("</Code>")?;
    code.bytes().all(|letter| letter.is_ascii_alphanumeric()).then_some(code)
}

/// A parser's message quotes what it could not parse, which may be a private key or a token.
pub(super) fn without_quotation(text: &str) -> String {
    match (text.find('"'), text.rfind('"')) {
        (Some(first), Some(last)) if first < last => format!("{}...{}", &text[..=first], &text[last..]),
        _ => text.to_owned(),
    }
}
