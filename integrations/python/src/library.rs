//! Runs whole libraries of files.

use std::ops::ControlFlow;
use std::path::PathBuf;

use pyo3::prelude::*;
use rigshift::Engine;
use rigshift::runner::{self, Event, Options, Shard};

use crate::calls::{self, raised, wrong_value};

/// `on_event` gets each event as JSON. An exception from it or from a signal stops the run, with every output whole.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of the Python function")]
pub(crate) fn run(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    targets: Vec<PathBuf>,
    out: PathBuf,
    settings: &str,
    backend: &str,
    force: bool,
    shard: Option<(u32, u32)>,
    on_event: Py<PyAny>,
) -> PyResult<()> {
    let (backend, mut stopped_by) = (calls::backend(backend)?, None);
    // Progress comes ten times a second, which is when signals are seen.
    let tell = |event: &Event| {
        let json = serde_json::to_string(event).map_err(wrong_value)?;
        Python::attach(|py| py.check_signals().and_then(|()| on_event.call1(py, (json,)).map(drop)))
    };
    let ended = py.detach(|| {
        let targets = targets.into_iter().map(|file| calls::settings(Some(file), settings));
        let mut options = Options::new(inputs, targets.collect::<Result<Vec<_>, _>>()?, out);
        (options.force, options.shard) = (force, shard.map(|(index, count)| Shard::new(index, count)).transpose()?);
        runner::run_blocking(Engine::new(backend)?.into(), options, |event| {
            stopped_by = stopped_by.take().or_else(|| tell(event).err());
            if stopped_by.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    stopped_by.map_or_else(|| ended.map(drop).map_err(raised), Err)
}
