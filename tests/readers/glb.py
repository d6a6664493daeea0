"""Just enough glTF to read our own output, and what assimp makes of the other formats."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from motion import Floats, Motion, compose, to_model_space

Json = dict[str, Any]
DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def split(path: Path) -> tuple[Json, bytes]:
    """The JSON, and the binary chunk with its header."""
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20:end]), data[end:]


def join(path: Path, document: Json, chunk: bytes) -> None:
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    path.write_bytes(
        struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(chunk), len(text), b"JSON") + text + chunk
    )


def skin_joints(path: Path) -> list[str]:
    document, _ = split(path)
    return [document["nodes"][node]["name"] for node in document["skins"][0]["joints"]]


def read(path: Path, rate: float = 30) -> Motion:
    """The first animation, whose keys must be linear, at so many frames a second."""
    document, chunk = split(path)

    def floats(index: int) -> Floats:
        accessor = document["accessors"][index]
        width = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}[accessor["type"]]
        start = 8 + document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
        return np.frombuffer(chunk, "<f4", accessor["count"] * width, start).reshape(-1, width).astype(np.float64)

    nodes, animation = document["nodes"], document["animations"][0]
    inputs = [floats(sampler["input"])[:, 0] for sampler in animation["samplers"]]
    start, end = min(each[0] for each in inputs), max(each[-1] for each in inputs)
    times = np.linspace(start, end, round((end - start) * rate) + 1)
    rests = [parts(node) for node in nodes]
    rest = {key: np.array([each[key] for each in rests]) for key in DEFAULTS}
    frames = {key: np.tile(values, (len(times), 1, 1)) for key, values in rest.items()}
    for channel in animation["channels"]:
        keys = floats(animation["samplers"][channel["sampler"]]["output"])
        frames[channel["target"]["path"]][:, channel["target"]["node"]] = blend(inputs[channel["sampler"]], keys, times)

    parent_of = {child: parent for parent, node in enumerate(nodes) for child in node.get("children", [])}
    parents = [parent_of.get(node, -1) for node in range(len(nodes))]
    at_rest, moving = (to_model_space(compose(*pose.values()), parents) for pose in (rest, frames))
    return Motion([node.get("name", "") for node in nodes], at_rest, moving, float(end - start))


def blend(key_times: Floats, keys: Floats, times: Floats) -> Floats:
    """Quaternions are blended as vectors, which is exact at keys and halfway between them."""
    if keys.shape[1] == 4:
        flips = np.where(np.sum(keys[1:] * keys[:-1], axis=1) < 0, -1, 1)
        keys = keys * np.cumprod([1, *flips])[:, None]
    return np.stack([np.interp(times, key_times, column) for column in keys.T], axis=1)


def parts(node: Json) -> dict[str, Floats]:
    if "matrix" not in node:
        return {key: np.array(node.get(key, default), np.float64) for key, default in DEFAULTS.items()}
    matrix = np.array(node["matrix"], np.float64).reshape(4, 4).T
    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    turn = matrix[:3, :3] / scale
    # The quaternion is the leading eigenvector of this symmetric form.
    form = np.zeros((4, 4))
    form[:3, :3], form[3, 3] = turn + turn.T - np.trace(turn) * np.eye(3), np.trace(turn)
    form[3, :3] = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    return {"translation": matrix[:3, 3], "rotation": np.linalg.eigh(form)[1][:, -1], "scale": scale}
