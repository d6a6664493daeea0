//! Why a request was not met, as a status and a JSON reason.

use std::fmt::Display;
use std::io;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

pub(super) type Answer<T> = Result<T, Problem>;

/// The body of every answer whose status is 400 or above.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    pub(super) status: StatusCode,
    /// The cause, in words.
    pub(super) error: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, error: cause.to_string() }
    }

    pub(super) fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(super) fn too_large(cause: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }

    pub(super) fn unprocessable(cause: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
    }

    pub(super) fn no_such_job() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such job; it may have expired or been deleted")
    }

    pub(super) fn shutting_down() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down")
    }

    fn of_server(is_disk_full: bool, cause: impl Display) -> Self {
        match is_disk_full {
            true => Self::new(StatusCode::INSUFFICIENT_STORAGE, "the server's disk is full"),
            false => Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(cause: io::Error) -> Self {
        Self::of_server(matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded), cause)
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(cause: rusqlite::Error) -> Self {
        let is_disk_full = cause.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull);
        Self::of_server(is_disk_full, format!("in the database, {cause}"))
    }
}

impl From<serde_json::Error> for Problem {
    fn from(cause: serde_json::Error) -> Self {
        Self::of_server(false, cause)
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::of_server(false, "this met a bug in rigshift; please report it with the files")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        let headers = response.headers_mut();
        match self.status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            _ => {}
        }
        // For the log.
        response.extensions_mut().insert(self);
        response
    }
}
