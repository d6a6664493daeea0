"""A character, and what is done on it: plan, apply, bake and judge."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._model import Asset, Clip, Poses, unpack
from ._settings import Backend, FilePath, settings_json


class Target:
    """A character, and the settings by which motion goes onto it. Whatever they leave open is worked out.

    `character` is an asset, a character's file, or a profile (TOML). Keywords are a profile's keys, and win over it:
    `Target("hero.glb", route="ik", fps=60)`.
    """

    def __init__(self, character: Asset | FilePath, **settings: object) -> None:
        asset, file = (character._native, None) if isinstance(character, Asset) else (None, character)
        self._native = _native.Target(asset, file, settings_json(settings))
        self.asset: Asset = Asset(self._native.asset())

    def plan(self, source: Asset, clip: Clip | None = None) -> Plan:
        """Decides how poses of `source` go onto the character.

        What only motion can tell, such as the floor, is fitted to `clip`: by default the source's first, if it has one.
        """
        clip = clip or next(iter(source.clips), None)
        return Plan(self._native.plan(source._native, None if clip is None else clip._native), source, self.asset)

    def bake(self, source: Asset, clip: Clip) -> Clip:
        """A clip of `source`'s skeleton on the character, as `run` would write it."""
        return Clip(self._native.bake(source._native, clip._native))

    def encode(self, clips: Iterable[Clip]) -> bytes:
        """A file of baked clips, in the format that the setting `format` names: GLB by default."""
        return self._native.encode([clip._native for clip in clips])


class Plan:
    """What `Target.plan` decided. As text, it is what `rigshift plan` prints; `decisions` is the same as data."""

    def __init__(self, native: _native.Plan, source: Asset, target: Asset) -> None:
        self._native = native
        self._source = source
        self._target_joints = len(target.parents)
        self.decisions: dict[str, Any] = json.loads(native.json())

    def apply(self, rotations: ArrayLike, translations: ArrayLike | None = None) -> Poses:
        """Retargets one pose, or any batch of unrelated ones: arrays of shape (..., source joints, 4 or 3).

        Without `translations`, joints keep those of the rest. IK, root motion and mirroring need `Target.bake`.
        """
        poses = self._source._pack(rotations, translations)
        return unpack(self._native.apply(poses.tobytes()), (*poses.shape[:-2], self._target_joints))

    def __str__(self) -> str:
        return self._native.text()


@dataclass(frozen=True)
class Reading:
    """One measure of one clip, and the frame where it is worst. If `value` is None, `text` says why."""

    name: str
    value: float | None
    limit: float | None
    frame: int | None
    passes: bool
    text: str


@dataclass(frozen=True)
class Verdict:
    """Every measure of one clip, by name, and anything to know of how it was measured."""

    readings: dict[str, Reading]
    notice: str | None

    @property
    def passes(self) -> bool:
        """Whether the clip meets every gate."""
        return all(reading.passes for reading in self.readings.values())


class Judge:
    """Measures clips on a character, against the default gates and those in the target's setting `gates`."""

    def __init__(self, target: Target, *, backend: Backend = "auto") -> None:
        self._native = _native.Judge(target._native, backend)

    def measure(self, clip: Clip, against: tuple[Asset, Clip] | None = None) -> Verdict:
        """Measures a clip that is on the character, and compares it `against` the source and clip it was made from."""
        source = None if against is None else (against[0]._native, against[1]._native)
        verdict = json.loads(self._native.measure(clip._native, source))
        return Verdict({reading["name"]: Reading(**reading) for reading in verdict["readings"]}, verdict["notice"])
