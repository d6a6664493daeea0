"""A clip as any reader sees it, and the distance between two."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass
class Motion:
    """Model-space matrices in metres with +Y up, acting on column vectors."""

    names: list[str]
    rest: Floats  # joints, 4, 4
    frames: Floats  # frames, joints, 4, 4
    seconds: float

    def only(self, names: list[str]) -> "Motion":
        """These joints. Formats spell punctuation differently, so only letters and digits count."""
        index = {letters(name): joint for joint, name in enumerate(self.names)}
        if missing := [name for name in names if letters(name) not in index]:
            raise ValueError(f"joints are missing: {missing}")
        joints = [index[letters(name)] for name in names]
        return Motion(names, self.rest[joints], self.frames[:, joints], self.seconds)

    def at_rest_in(self, rest: Floats) -> "Motion":
        return Motion(self.names, rest, self.frames, self.seconds)

    def moved(self, matrix: Floats) -> "Motion":
        return Motion(self.names, matrix @ self.rest, matrix @ self.frames, self.seconds)


def letters(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)


def compose(translations: Floats, quaternions: Floats, scales: Floats | None = None) -> Floats:
    """Quaternions are x, y, z, w."""
    unit = quaternions.astype(np.float64) / np.linalg.norm(quaternions.astype(np.float64), axis=-1, keepdims=True)
    cross = np.cross(np.eye(3), unit[..., None, :3])
    rotations = np.eye(3) + 2 * unit[..., 3, None, None] * cross + 2 * cross @ cross
    matrices = np.tile(np.eye(4), (*unit.shape[:-1], 1, 1))
    matrices[..., :3, :3] = rotations if scales is None else rotations * scales[..., None, :]
    matrices[..., :3, 3] = translations
    return matrices


def to_model_space(local: Floats, parents: list[int]) -> Floats:
    model = local.copy()
    for joint, parent in enumerate(parents):
        while parent >= 0:
            model[..., joint, :, :] = local[..., parent, :, :] @ model[..., joint, :, :]
            parent = parents[parent]
    return model


def turns(frames: Floats, since: Floats) -> Floats:
    """Each joint's model-space turn since another pose, which no reader's choice of bone axes can change."""
    now, then = (
        each[..., :3, :3] / np.linalg.norm(each[..., :3, :3], axis=-2, keepdims=True) for each in (frames, since)
    )
    return np.asarray(now @ then.swapaxes(-1, -2))


def worst_errors(ours: Motion, theirs: Motion, same_rest: bool) -> tuple[float, float]:
    """The largest error over all joints and frames, in millimetres and in degrees."""
    if ours.frames.shape != theirs.frames.shape or abs(ours.seconds - theirs.seconds) > 1e-4:
        raise ValueError(
            f"{len(theirs.frames)} frames in {theirs.seconds} s, not {len(ours.frames)} in {ours.seconds} s"
        )
    apart = (ours.frames - theirs.frames)[..., :3, 3]
    if same_rest:
        apart = np.concatenate([apart, (ours.rest - theirs.rest)[None, :, :3, 3]])
    first, second = (turns(each.frames, each.rest if same_rest else each.frames[0]) for each in (ours, theirs))
    chord = np.linalg.norm(first - second, axis=(-1, -2)).max() / np.sqrt(8)
    return float(1000 * np.linalg.norm(apart, axis=-1).max()), float(np.degrees(2 * np.arcsin(min(chord, 1))))
