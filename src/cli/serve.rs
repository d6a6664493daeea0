//! `rigshift serve`.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::flags::LimitFlags;
use super::{Exit, output};
use crate::error::{Error, ErrorKind, Result};
use crate::service::{Server, ServerOptions};
use crate::storage;

const EXAMPLES: &str = "\
Examples:
  rigshift serve --data jobs/
      then open http://127.0.0.1:8642, or:
      curl -F target=@hero.glb -F clips=@clips.zip http://127.0.0.1:8642/v1/jobs
  RIGSHIFT_TOKEN=... rigshift serve --listen 0.0.0.0:8642 --data /var/lib/rigshift
      for other machines too";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The address and port. Any but a loopback address needs a token. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642", value_parser = address)]
    listen: SocketAddr,
    /// The folder that holds the jobs
    #[arg(long, value_name = "DIR", default_value = "rigshift-data")]
    data: PathBuf,
    /// The bearer token that clients must send
    #[arg(long, env = "RIGSHIFT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    backend: super::backend::BackendFlags,
    /// How long a job is kept after it has ended, in s, m, h or d
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = time)]
    keep: Duration,
    /// How long running jobs get to finish after SIGTERM. The rest resume at the next start
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = time)]
    drain: Duration,
    /// How long a client may stall
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = time)]
    client_timeout: Duration,
    /// The largest request, in B, kB, MB, GB or TB
    #[arg(long, value_name = "SIZE", default_value = "2GB", value_parser = size)]
    max_upload: u64,
    /// The most that a request and its unpacked archives may come to
    #[arg(long, value_name = "SIZE", default_value = "10GB", value_parser = size)]
    max_unpacked: u64,
    /// The most that all jobs' files may come to [default: no limit]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_data: Option<u64>,
    /// The most jobs that are being uploaded, are waiting or are running
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    max_queue: u32,
    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..1_000_000))]
    max_connections: u32,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    storage::check_local(&args.data)?;
    storage::turn_off();
    let Args { listen, data, token, keep, drain, client_timeout, max_queue, max_connections, .. } = args;
    let config = ServerOptions {
        max_upload_bytes: args.max_upload,
        max_unpacked_bytes: args.max_unpacked,
        max_data_bytes: args.max_data,
        limits: args.limits.over(None)?,
        listen,
        data,
        token,
        max_queue,
        max_connections,
        client_timeout,
        keep,
        drain,
    };
    let engine = Arc::new(args.backend.engine()?);
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    logs.log_internal_errors(false).with_writer(io::stderr).init();

    let failed = |cause| Error::new(ErrorKind::Io, cause);
    let runtime = tokio::runtime::Runtime::new().map_err(failed)?;
    let ended = runtime.block_on(async {
        let (mut signals, drain) = (Signals::new().map_err(failed)?, CancellationToken::new());
        let server = Server::bind(config, engine).await?;
        output::text(format!("Listening on http://{}", server.address()));
        let signalled_twice = async {
            signals.next().await;
            drain.cancel();
            // Wrappers pass on a signal that the process group has had already.
            let _ = tokio::time::timeout(Duration::from_millis(300), async {
                loop {
                    signals.next().await;
                }
            })
            .await;
            signals.next().await;
        };
        tokio::select! {
            () = server.run(drain.cancelled()) => Ok(Exit::Success),
            () = signalled_twice => Ok(Exit::Interrupted),
        }
    });
    // Whatever still runs is safe to cut off, and resumes at the next start.
    std::mem::forget(runtime);
    ended
}

/// Ctrl-C and SIGTERM, from the moment that it is made.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|cause| format!("{cause}; write HOST:PORT, such as 127.0.0.1:8642"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "this name has no address".to_owned())
}

fn time(text: &str) -> Result<Duration, String> {
    quantity(text, &[("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)]).map(Duration::from_secs_f64)
}

fn size(text: &str) -> Result<u64, String> {
    quantity(text, &[("B", 1.0), ("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12)]).map(|bytes| bytes as u64)
}

/// A number with one of `units`, in terms of the first.
fn quantity(text: &str, units: &[(&str, f64)]) -> Result<f64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, factor)| factor);
    let value = number.trim().parse::<f64>().ok().zip(factor).map(|(number, factor)| number * factor);
    value.filter(|value| (0.0..=1e15).contains(value)).ok_or_else(|| {
        let names: Vec<_> = units.iter().map(|(name, _)| *name).collect();
        format!("write a number and a unit ({}), such as 30{}", names.join(", "), names[2])
    })
}
