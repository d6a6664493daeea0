//! The `rigshift-temporal` command: `worker` on each machine, and `submit` from anywhere.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow};
use clap::{Args, Parser, Subcommand, value_parser};
use rigshift::runner::Options;
use rigshift::runner::storage::is_url;
use rigshift::{Backend, Engine, Settings};
use rigshift_temporal::{MOST_SHARDS, Order};
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::{Client, ClientOptions, Connection};

const CONNECTING: &str = "The server is found as the `temporal` command finds it: by TEMPORAL_ADDRESS (default \
localhost:7233), TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*, or a profile in temporal.toml.";

/// Retargets a library on many machines that share a file system or object storage.
#[derive(Parser)]
#[command(name = "rigshift-temporal", version, after_help = CONNECTING)]
struct Cli {
    /// The task queue
    #[arg(long, global = true, default_value = "rigshift")]
    queue: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Take shards until Ctrl-C or SIGTERM. One worker uses all of a machine's cores
    Worker {
        /// auto, gpu, cpu or reference. Give all workers the same, since a change redoes what is up to date
        #[arg(long, default_value = "cpu", value_parser = backend)]
        backend: Backend,
    },
    /// Start a run, wait for it, and print its totals as JSON
    Submit(Submit),
}

#[derive(Args)]
struct Submit {
    /// Folders of clips, or clip files. Any path may be an s3://, gs:// or az:// URL
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// A character. Repeat for several
    #[arg(long, value_name = "RIG", required_unless_present = "profile")]
    target: Vec<PathBuf>,
    /// A character with its settings (TOML). One with no `target` applies to each --target
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// The output folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Redo what is up to date
    #[arg(long)]
    force: bool,
    /// The number of parts [default: one for each 1,000 files, up to 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MOST_SHARDS)))]
    shards: Option<u32>,
    /// How long a worker may be silent before its shards go to another
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(1..=86_400))]
    heartbeat_timeout: u64,
    /// The workflow's id. Temporal refuses one that is still running [default: a new one]
    #[arg(long)]
    id: Option<String>,
}

impl Submit {
    /// Paths are made absolute, since workers have working folders of their own.
    fn order(&self) -> Result<Order> {
        let rigs = self.target.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
        let onto = |rig: &PathBuf, mut settings: Settings| {
            settings.target = Some(rig.clone());
            settings
        };
        let mut targets = Vec::new();
        for profile in &self.profile {
            match Settings::load(absolute(profile)?)? {
                shared if shared.target.is_none() && !rigs.is_empty() => {
                    targets.extend(rigs.iter().map(|rig| onto(rig, shared.clone())));
                }
                own => targets.push(own),
            }
        }
        for rig in &rigs {
            let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
            if !targets.iter().any(|settings| settings.target.as_ref().map(real) == Some(real(rig))) {
                targets.push(onto(rig, Settings::default()));
            }
        }
        let inputs = self.inputs.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
        let mut order = Order::new(Options::new(inputs, targets, absolute(&self.out)?));
        (order.options.force, order.shards) = (self.force, self.shards);
        order.heartbeat_timeout = Duration::from_secs(self.heartbeat_timeout);
        Ok(order)
    }
}

fn absolute(path: impl AsRef<Path>) -> std::io::Result<PathBuf> {
    if is_url(path.as_ref()) { Ok(path.as_ref().to_owned()) } else { std::path::absolute(path) }
}

fn backend(word: &str) -> serde_json::Result<Backend> {
    serde_json::from_value(word.into())
}

async fn connect() -> Result<Client> {
    let found = ClientOptions::load_from_config(LoadClientConfigProfileOptions::default());
    let (connection, client) = found.map_err(|cause| anyhow!("in Temporal's settings, {cause}"))?;
    let connection = Connection::connect(connection).await.context("cannot reach Temporal; see TEMPORAL_ADDRESS")?;
    Ok(Client::new(connection, client)?)
}

async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => return,
            _ = terminate.recv() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}

async fn run(Cli { queue, command }: Cli) -> Result<ExitCode> {
    match command {
        Command::Worker { backend } => {
            let (engine, client) = (Engine::new(backend)?, connect().await?);
            eprintln!("Taking shards from the queue {queue}, on {}.", engine.description());
            rigshift_temporal::work(client, &queue, engine, interrupted()).await?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Submit(submit) => {
            let (order, client) = (submit.order()?, connect().await?);
            let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros();
            let id = submit.id.unwrap_or_else(|| format!("rigshift-{now}"));
            eprintln!("Waiting for the workflow {id}, which goes on if this command is stopped.");
            let totals = rigshift_temporal::submit(&client, &queue, &id, order).await?;
            writeln!(std::io::stdout(), "{}", serde_json::to_string(&totals)?)?;
            Ok(ExitCode::from(u8::from(totals.failed > 0)))
        }
    }
}

#[tokio::main]
pub(crate) async fn main() -> ExitCode {
    run(Cli::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
