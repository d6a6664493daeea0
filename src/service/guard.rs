//! Decides who may ask: the token, and the checks that keep other sites' pages out.

use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::problem::{Answer, Problem};
use crate::error::{Error, Result};

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// What a route asks of a client, if the server has a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Open,
    Token,
    /// The token, or the cookie that it earns: a link in a browser cannot send a header.
    Link,
}

pub(super) struct Guard {
    token: Option<String>,
    /// `NAME=VALUE`, good until the server stops. It is not the token, since a browser sends it to every port.
    cookie: String,
}

impl Guard {
    pub(super) fn new(listen: SocketAddr, token: Option<String>) -> Result<Self> {
        match &token {
            None if !listen.ip().to_canonical().is_loopback() => Err(Error::settings(format!(
                "other machines can reach {listen}, so it needs a bearer token; set RIGSHIFT_TOKEN or give --token"
            ))),
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Error::settings("the token must be one or more ASCII letters, digits or signs, with no spaces"))
            }
            _ => Ok(Self { token, cookie: format!("rigshift-{}={}", listen.port(), Uuid::new_v4().simple()) }),
        }
    }

    pub(super) fn check(&self, request: &Request, access: Access) -> Answer<()> {
        let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        let forbid = |why: &str| Err(Problem::new(StatusCode::FORBIDDEN, why));
        let host = text("host").unwrap_or_default();
        // A site can point its own name at this machine, but cannot make a browser send another name, or the token.
        if self.token.is_none() && !is_loopback(host) {
            return forbid("without a token, this server answers only to localhost and loopback addresses");
        }
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, name)| name.eq_ignore_ascii_case(host));
        let is_followed_link = request.method() == Method::GET && text("sec-fetch-dest") == Some("document");
        let is_from_elsewhere = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
        if !text("origin").is_none_or(is_ours) || (is_from_elsewhere && !is_followed_link) {
            return forbid("pages on other origins cannot use this server");
        }

        let Some(token) = self.token.as_ref().filter(|_| access != Access::Open) else { return Ok(()) };
        let same = |given: &str, secret: &str| bool::from(given.trim().as_bytes().ct_eq(secret.as_bytes()));
        let stated = text("authorization").and_then(|value| value.split_once(' '));
        let has_token =
            stated.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && same(given, token));
        let has_cookie = || text("cookie").unwrap_or_default().split(';').any(|given| same(given, &self.cookie));
        match has_token || (access == Access::Link && has_cookie()) {
            true => Ok(()),
            false => Err(Problem::new(StatusCode::UNAUTHORIZED, "this needs the header `Authorization: Bearer TOKEN`")),
        }
    }

    /// For a client that has shown the token.
    pub(super) fn set_cookie(&self) -> Option<[(header::HeaderName, String); 1]> {
        let cookie = format!("{}; Path=/v1/jobs; HttpOnly; SameSite=Strict", self.cookie);
        self.token.as_ref().map(|_| [(header::SET_COOKIE, cookie)])
    }
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}

/// Tells browsers not to let other origins frame, embed or reinterpret an answer.
pub(super) fn add_headers(headers: &mut HeaderMap) {
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
}
