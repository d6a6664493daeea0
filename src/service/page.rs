//! The page at `/`, built into the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const FILES: [(&str, &str); 5] = [
    ("index.html", include_str!("page/index.html")),
    ("page.css", include_str!("page/page.css")),
    ("api.js", include_str!("page/api.js")),
    ("form.js", include_str!("page/form.js")),
    ("jobs.js", include_str!("page/jobs.js")),
];

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (name, text)| {
        let route = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&route, get(move || async move { ([(header::CONTENT_TYPE, media_type(name))], text) }))
    })
}

/// For the files of this page and of a report.
pub(super) fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "application/octet-stream",
    }
}
