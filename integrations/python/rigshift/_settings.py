"""Keyword arguments as the library's settings."""

import json
import os
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

FilePath: TypeAlias = str | os.PathLike[str]
Backend: TypeAlias = Literal["auto", "cpu", "gpu", "reference"]


def settings_json(settings: Mapping[str, object]) -> str:
    def plain(value: Any) -> object:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)

    return json.dumps(settings, default=plain, allow_nan=False)
