"""check.py BINARY: retargets a demo clip to every format, and compares what other readers see with the GLB."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import glb
import readers
from motion import Motion, worst_errors

MOST_MILLIMETRES, MOST_DEGREES = 0.1, 0.01

Reader = Callable[[Path], Motion]
READERS: dict[str, list[Reader]] = {
    "glb": [readers.assimp, readers.blender],
    "vrma": [readers.assimp, readers.blender],
    "bvh": [readers.assimp, readers.blender],
    "fbx": [readers.assimp, readers.blender],
    "usda": [readers.usd, readers.blender],
    "npz": [readers.numpy],
}
# VRM has three spine bones and one neck bone, so it cannot hold this character's pose exactly.
BEYOND_VRM = {"lanky"}


def with_awkward_names(character: Path) -> Path:
    """A copy whose joints' names could break a text format."""
    document, chunk = glb.split(character)
    for node, extra in zip(document["nodes"][1::3], ['"', " {", "}\n", "\\", "'/ ", "#:."], strict=False):
        node["name"] += extra
    copy = character.with_name("awkward_names.glb")
    glb.join(copy, document, chunk)
    return copy


def compare(reference: Path, output: Path, reader: Reader) -> tuple[bool, str]:
    # VRMA holds only the humanoid bones, and rests in a T-pose whatever the character does.
    is_vrma = output.suffix == ".vrma"
    joints = glb.skin_joints(output if is_vrma else reference)
    try:
        millimetres, degrees = worst_errors(glb.read(reference).only(joints), reader(output).only(joints), not is_vrma)
    except ValueError as error:
        return False, str(error)
    return millimetres <= MOST_MILLIMETRES and degrees <= MOST_DEGREES, f"{millimetres:.4f} mm  {degrees:.4f}°"


def main(binary: str, folder: Path) -> bool:
    readers.call(binary, "demo", "--out", folder)
    clip = next((folder / "clips").glob("turning_walk.*"))
    characters = [folder / f"characters/{name}.glb" for name in ("ordinary", "lanky", "stocky")]
    passed = True
    for character in [*characters, with_awkward_names(characters[0])]:
        out = folder / "formats" / character.stem
        for extension, its_readers in READERS.items():
            readers.call(binary, "run", clip, "--target", character, "--format", extension, "--out", out)
            if extension == "vrma" and character.stem in BEYOND_VRM:
                continue
            for reader in its_readers:
                if reader is readers.blender and not readers.BLENDER_PYTHON:
                    continue
                agrees, detail = compare(out / f"{clip.stem}.glb", out / f"{clip.stem}.{extension}", reader)
                print(f"{'ok' if agrees else 'FAILED':7}{character.stem:15}{extension:6}{reader.__name__:9}{detail}")
                passed &= agrees
    if not readers.BLENDER_PYTHON:
        print("skipped Blender: set BLENDER_PYTHON to a Python that can import bpy")
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(sys.argv[1], Path(scratch)) else 1)
