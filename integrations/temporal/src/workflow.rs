//! Splits a library into shards. Temporal replays this code, so it reads no file and no clock.

use std::cell::Cell;
use std::time::Duration;

use rigshift::runner::Shard;
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{ActivityOptions, ApplicationFailure, WorkflowContext, WorkflowResult};

use crate::activities::Shards;
use crate::input_list;
use crate::order::{FORMAT_VERSION, Order, Totals};

/// Temporal refuses more than 2,000 pending activities, and each carries the options in one message of at most 4 MB.
const MOST_PENDING: u32 = 256;
/// A shard that has lost this many workers may well be what kills them.
const MOST_ATTEMPTS: u32 = 10;
/// Lost workers are found by their heartbeats; this only ends what hangs.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(24 * 3600);

#[workflow]
#[derive(Default)]
pub(crate) struct Library;

#[workflow_methods]
impl Library {
    #[run(name = "rigshift-library")]
    pub(crate) async fn run(context: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Totals> {
        if order.version > FORMAT_VERSION {
            return Err(ApplicationFailure::non_retryable("this order needs a newer worker").into());
        }
        let policy = || {
            ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
                .heartbeat_timeout(order.heartbeat_timeout)
                .retry_policy(RetryPolicy::builder().maximum_attempts(MOST_ATTEMPTS).build())
                .build()
        };
        let mut options = order.options.clone();
        let ended = async {
            let files = context.execute_activity(Shards::count_files, options.clone(), policy()).await?;
            // An order of version 1 may be replayed from a history that has no such step.
            if order.version > 1 && input_list::bytes(&options) > input_list::MOST_BYTES_IN_A_SHARD {
                options.inputs = vec![context.execute_activity(Shards::store_inputs, options.clone(), policy()).await?];
            }
            let (count, started) = (order.shards_for(files), Cell::new(0));

            let one_after_another = |_| async {
                let mut totals = Totals::default();
                while let Ok(shard) = Shard::new(started.replace(started.get() + 1) + 1, count) {
                    let mut options = options.clone();
                    options.shard = Some(shard);
                    totals = totals.plus(context.execute_activity(Shards::retarget, options, policy()).await?);
                }
                WorkflowResult::Ok(totals)
            };
            let parts = join_all((0..count.min(MOST_PENDING)).map(one_after_another)).await;
            parts.into_iter().try_fold(Totals::default(), |all, part| WorkflowResult::Ok(all.plus(part?)))
        }
        .await;
        if input_list::file(&options).is_some() {
            context.execute_activity(Shards::remove_inputs, options, policy()).await?;
        }
        ended
    }
}
