//! `rigshift serve`, over real connections on loopback.

mod bounds;
mod client;
mod confinement;
mod faces;
#[cfg(unix)]
mod faults;
mod intake;
mod jobs;
#[cfg(target_os = "linux")]
mod load;
mod max_error;
mod ml_data;
mod page;
mod robots;
mod urls;
mod usd;
