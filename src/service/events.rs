//! A job's events as a stream. They are read from the store as the client takes them, so a slow one costs no memory.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use uuid::Uuid;

use super::Service;
use super::job::{JobStatus, Tally};
use super::problem::{Answer, Problem};
use super::routes::JobId;
use crate::runner::{self, Progress};

const PERIOD: Duration = Duration::from_millis(100);
const EVENTS_AT_ONCE: u32 = 256;

/// Follow a job
///
/// Server-sent events, each one JSON object: the `start`, `clip`, `progress` and `summary` events of a run, from its
/// beginning, and a `status` event with the job whenever its status changes. The stream closes when the job has ended.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", params(JobId), responses(
    (status = 200, description = "The stream", content_type = "text/event-stream", body = String),
    (status = 404, description = "There is no such job", body = Problem),
))]
pub(super) async fn follow(State(service): State<Arc<Service>>, JobId(id): JobId) -> Answer<impl IntoResponse> {
    service.blocking(move |service| service.store.job(id)).await?;
    let follower = Subscriber { service, id, after: 0, status: None, progress: Progress::default() };
    let batches = stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
    let events =
        batches.flat_map(stream::iter).map(|json| Ok::<_, Infallible>(Event::default().data(json.to_string())));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

/// What one client has been told.
struct Subscriber {
    service: Arc<Service>,
    id: Uuid,
    after: i64,
    status: Option<JobStatus>,
    progress: Progress,
}

impl Subscriber {
    /// Waits for news. `None` when there will be no more from this server.
    async fn next(&mut self) -> Option<Vec<Value>> {
        while !self.status.is_some_and(JobStatus::has_ended) {
            let (id, after) = (self.id, self.after);
            // In this order, so that a job is seen to end only after all of its events.
            let read = move |service: &Arc<Service>| {
                Ok((service.store.job(id)?, service.store.events(id, false, after, EVENTS_AT_ONCE)?))
            };
            let (job, stored) = self.service.blocking(read).await.ok()?;
            let is_up_to_date = stored.len() < EVENTS_AT_ONCE as usize;
            self.after = stored.last().map_or(after, |(number, _)| *number);
            let mut news: Vec<Value> = stored.into_iter().map(|(_, event)| event).collect();

            let Tally { files_done, files, frames, seconds, .. } = job.tally;
            let progress = Progress { files_done, files, frames, seconds };
            let is_summed_up = news.last().is_some_and(|event| event["event"] == "summary");
            if job.status == JobStatus::Running && progress != self.progress && !is_summed_up {
                self.progress = progress;
                news.extend(serde_json::to_value(runner::Event::Progress(progress)));
            }
            if is_up_to_date && self.status.replace(job.status) != Some(job.status) {
                news.push(json!({ "event": "status", "status": job.status, "job": job }));
            }
            if !news.is_empty() {
                return Some(news);
            }
            if job.status == JobStatus::Queued && self.service.draining.is_cancelled() {
                break;
            }
            tokio::time::sleep(PERIOD).await;
        }
        None
    }
}
