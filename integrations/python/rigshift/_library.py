"""Whole libraries of files."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from . import _native
from ._settings import Backend, FilePath, settings_json

Event: TypeAlias = dict[str, Any]


def run(
    inputs: FilePath | Iterable[FilePath],
    targets: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    progress: Callable[[Event], object] | None = None,
    backend: Backend = "auto",
    force: bool = False,
    shard: tuple[int, int] | None = None,
    **settings: object,
) -> Event:
    """Retargets files and folders onto characters or profiles, as `rigshift run` does, and returns the summary.

    `progress` is called on this thread with each event that `--json` would print. A clip that fails is such an event,
    not an exception. An exception in `progress`, or Ctrl-C, stops the run with every output whole, and the same call
    again does the rest. `shard=(i, n)` takes the i-th of n parts, from 1. Other keywords are a profile's keys.
    """
    latest: Event = {}

    def on_event(line: str) -> None:
        nonlocal latest
        latest = json.loads(line)
        if progress is not None:
            progress(latest)

    _native.run(_listed(inputs), _listed(targets), out, settings_json(settings), backend, force, shard, on_event)
    return latest


def _listed(paths: FilePath | Iterable[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
