"""Variations on the demo's characters."""

import re
from pathlib import Path

import numpy as np

import glb

# From inches with +Z up to metres with +Y up.
FROM_Z_UP_INCHES = np.array([[0.0254, 0, 0, 0], [0, 0, 0.0254, 0], [0, -0.0254, 0, 0], [0, 0, 0, 1]])


def with_awkward_names(character: Path) -> Path:
    """A copy whose joints' names could break a text format."""
    document, chunk = glb.split(character)
    for node, extra in zip(document["nodes"][1::3], ['"', " {", "}\n", "\\", "'/ ", "#:."], strict=False):
        node["name"] += extra
    copy = character.with_name("awkward_names.glb")
    glb.join(copy, document, chunk)
    return copy


def as_avatar(character: Path, its_vrma: Path, version: int) -> Path:
    """A VRM of the character in the pose that it has, with the map of a VRMA that was made for it."""
    (document, chunk), (animation, _) = glb.split(character), glb.split(its_vrma)
    index = {node.get("name"): number for number, node in enumerate(document["nodes"])}
    mapped = animation["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"]
    bones = {name: index[animation["nodes"][bone["node"]]["name"]] for name, bone in mapped.items()}
    if version == 1:
        meta = {"name": character.stem, "authors": ["rigshift"], "licenseUrl": "https://vrm.dev/licenses/1.0/"}
        humanoid = {"humanBones": {name: {"node": node} for name, node in bones.items()}}
        document["extensions"] = {"VRMC_vrm": {"specVersion": "1.0", "meta": meta, "humanoid": humanoid}}
    else:
        # VRM 0.x faces -Z, and has other names for the thumb's bones.
        scene = document["scenes"][0]
        document["nodes"].append({"name": "turned", "rotation": [0, 1, 0, 0], "children": scene["nodes"]})
        scene["nodes"] = [len(document["nodes"]) - 1]
        names = (name.replace("bProximal", "bIntermediate").replace("bMetacarpal", "bProximal") for name in bones)
        listed = [{"bone": name, "node": node} for name, node in zip(names, bones.values(), strict=True)]
        document["extensions"] = {"VRM": {"specVersion": "0.0", "meta": {}, "humanoid": {"humanBones": listed}}}
    document["extensionsUsed"] = list(document["extensions"])
    avatar = character.with_name(f"{character.stem}_vrm{version}.vrm")
    glb.join(avatar, document, chunk)
    return avatar


def in_z_up_inches(bvh: Path, folder: Path) -> Path:
    """The skeleton of a BVH file that is in metres with +Y up."""

    def offset(match: re.Match[str]) -> str:
        converted = np.linalg.solve(FROM_Z_UP_INCHES[:3, :3], np.array(match[1].split(), float))
        return "OFFSET " + " ".join(f"{number:.6f}" for number in converted)

    copy = folder / "z_up_inches.bvh"
    copy.write_text(re.sub("OFFSET (.*)", offset, bvh.read_text().split("MOTION")[0]))
    return copy
