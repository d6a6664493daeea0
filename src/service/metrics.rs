//! What `/metrics` tells Prometheus. No label comes from a client, so there are only so many series.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::job::JobStatus;
use crate::runner::{self, Outcome};

pub(super) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type ByStatus<M> = Family<[(&'static str, &'static str); 1], M>;

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, String); 2], Counter>,
    request_seconds: Family<[(&'static str, String); 1], Histogram>,
    jobs: ByStatus<Gauge>,
    jobs_ended: ByStatus<Counter>,
    clips: ByStatus<Counter>,
    frames: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let (requests, jobs, jobs_ended, clips, frames) = Default::default();
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        let (registry, request_seconds) = (Registry::with_prefix("rigshift"), Family::new_with_constructor(buckets));
        let mut all = Self { registry, requests, request_seconds, jobs, jobs_ended, clips, frames };
        all.registry.register("http_requests", "Requests answered", all.requests.clone());
        all.registry.register("http_request_seconds", "Time until an answer began", all.request_seconds.clone());
        all.registry.register("jobs", "Jobs that are kept", all.jobs.clone());
        all.registry.register("jobs_ended", "Jobs that have ended", all.jobs_ended.clone());
        all.registry.register("clips", "Clips dealt with", all.clips.clone());
        all.registry.register("frames", "Frames written", all.frames.clone());
        all
    }

    pub(super) fn count_request(&self, route: &str, status: StatusCode, took: Duration) {
        let route = ("route", route.to_owned());
        self.requests.get_or_create(&[route.clone(), ("status", status.as_str().to_owned())]).inc();
        self.request_seconds.get_or_create(&[route]).observe(took.as_secs_f64());
    }

    pub(super) fn count_job(&self, status: JobStatus) {
        self.jobs_ended.get_or_create(&[("status", status.word())]).inc();
    }

    pub(super) fn count_clip(&self, clip: &Outcome) {
        let status = match clip.status {
            runner::Status::Done => "done",
            runner::Status::Failed => "failed",
            runner::Status::Skipped => "skipped",
        };
        self.clips.get_or_create(&[("status", status)]).inc();
        self.frames.inc_by(clip.output.as_ref().and(clip.frames).unwrap_or(0));
    }

    /// `jobs` has the count of each status that some job has.
    pub(super) fn encode(&self, jobs: &[(String, i64)]) -> String {
        for status in JobStatus::ALL.map(JobStatus::word) {
            let count = jobs.iter().find(|(word, _)| word == status).map_or(0, |(_, count)| *count);
            self.jobs.get_or_create(&[("status", status)]).set(count);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
