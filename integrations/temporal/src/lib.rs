//! Retargets a library on many machines that share a file system or object storage, with Temporal as the scheduler.
//!
//! [`submit`] starts a workflow that splits the library into shards. Each shard is an activity, which a worker
//! ([`work`]) gives to the runner of `rigshift run --shard`. The runner's record makes a retry cheap and safe.

mod activities;
mod input_list;
mod order;
mod workflow;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use rigshift::Engine;
use temporalio_client::{Client, WorkflowGetResultOptions, WorkflowStartOptions};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use activities::Shards;
pub use order::{MOST_SHARDS, Order, Totals};
use workflow::Library;

/// One shard uses every core. A second keeps them busy while the first lists the library or ends.
const SHARDS_AT_ONCE: usize = 2;

/// Takes shards from `queue` until `shutdown`, and then finishes the clips in hand and gives the rest back.
pub async fn work(client: Client, queue: &str, engine: Engine, shutdown: impl Future<Output = ()>) -> Result<()> {
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let slots = || FixedSizeSlotSupplier::new(SHARDS_AT_ONCE);
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots())
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(16))
        .local_activity_task_slot_supplier(slots())
        .nexus_task_slot_supplier(slots())
        .build();
    let options = WorkerOptions::new(queue)
        .register_workflow::<Library>()?
        .register_activities(Shards { engine: Arc::new(engine) })
        .tuner(tuner)
        .graceful_shutdown_period(std::time::Duration::ZERO)
        .build();
    let mut worker = Worker::new(&runtime, client, options)?;
    let stop = worker.shutdown_handle();
    let stop_when_asked = async {
        shutdown.await;
        stop();
        std::future::pending().await
    };
    tokio::select! {
        ended = worker.run() => Ok(ended?),
        () = stop_when_asked => Ok(()),
    }
}

/// Starts a run as the workflow `id`, and waits for it. The workflow goes on if this is dropped.
///
/// A clip that fails is counted in the totals. An error means that the order is wrong or Temporal cannot be reached.
pub async fn submit(client: &Client, queue: &str, id: &str, mut order: Order) -> Result<Totals> {
    if input_list::bytes(&order.options) > input_list::MOST_BYTES_IN_AN_ORDER {
        let options = order.options.clone();
        order.options.inputs = vec![input_list::blocking(move || input_list::store(&options)).await?];
    }
    let handle = client.start_workflow(Library::run, order, WorkflowStartOptions::new(queue, id).build()).await?;
    // Temporal wraps the runner's message in one failure for the activity and one for the workflow.
    let ended = handle.get_result(WorkflowGetResultOptions::default()).await;
    ended.map_err(|failure| anyhow!("{}", anyhow::Error::new(failure).root_cause()))
}
