//! Calls into the library: without the GIL, open to Ctrl-C, and with its errors as exceptions.

use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rigshift::{Backend, Settings};

const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

pyo3::import_exception!(rigshift._error, Error);

pub(crate) fn raised(error: rigshift::Error) -> PyErr {
    Error::new_err((error.to_string(), format!("{:?}", error.kind()), error.file().map(PathBuf::from)))
}

pub(crate) fn wrong_value(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// Does work that changes nothing on a thread of its own, so that a signal need not wait for it. After a signal, the
/// work ends by itself and its result is dropped.
pub(crate) fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> rigshift::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (reply, answer) = channel();
    let worker = std::thread::Builder::new().name("rigshift".into()).spawn(move || drop(reply.send(work())))?;
    py.detach(move || {
        loop {
            match answer.recv_timeout(SIGNAL_PERIOD) {
                Ok(result) => return result.map_err(raised),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(worker.join().expect_err("only a panic ends the thread with no reply"))
                }
            }
        }
    })
}

/// A character's file, or a profile if it is TOML, with `json` over it.
pub(crate) fn settings(file: Option<PathBuf>, json: &str) -> rigshift::Result<Settings> {
    let mut base = Settings::default();
    match file {
        Some(file) if file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) => {
            base = Settings::load(file)?;
        }
        file => base.target = file,
    }
    Ok(base.overridden_by(&Settings::from_json(json)?))
}

pub(crate) fn backend(name: &str) -> PyResult<Backend> {
    serde_json::from_value(name.into()).map_err(|cause| wrong_value(format!("backend: {cause}")))
}
