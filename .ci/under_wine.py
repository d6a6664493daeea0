"""Uses ./rigshift.exe under Wine as a Windows user would, and holds it to the Linux binary: under_wine.py RIGSHIFT"""

import json
import re
import shutil
import struct
import subprocess
import sys
import zipfile
from array import array
from pathlib import Path
from typing import Any

WINDOWS, LINUX = ["wine", "rigshift.exe"], [sys.argv[1]]
HERO = "demo/characters/stocky.glb"
# In metres, seconds and parts of a quaternion. The two systems' C libraries round trigonometry differently.
TOLERANCE = 1e-4


def run(program: list[str], *arguments: str, status: int = 0) -> dict[str, Any]:
    """Makes a library run, and returns its summary."""
    ran = subprocess.run([*program, "run", *arguments, "--json"], capture_output=True, encoding="utf-8", check=False)
    assert ran.returncode == status, ran
    summary: dict[str, Any] = json.loads(ran.stdout.splitlines()[-1])
    return summary


def outputs(folder: str) -> list[Path]:
    return sorted(file.relative_to(folder) for file in Path(folder).rglob("*.glb"))


def keys(file: Path) -> "array[float]":
    """The binary chunk of a GLB with no mesh, which is all floats."""
    data = file.read_bytes()
    return array("f", data[28 + struct.unpack_from("<I", data, 12)[0] :])


def assert_alike(one: str, other: str) -> None:
    assert outputs(one) == outputs(other) != [], (outputs(one), outputs(other))
    pairs = (zip(keys(one / name), keys(other / name), strict=True) for name in outputs(one))
    differences = [abs(a - b) for pair in pairs for a, b in pair]
    print(f"{one} and {other}: {len(outputs(one))} files, {max(differences):.1e} apart at most", flush=True)
    assert all(difference < TOLERANCE for difference in differences)


def check_library() -> None:
    shutil.copytree("demo/clips", "my clips/día 1")
    run(WINDOWS, r"demo\clips\walk.bvh", "--target", HERO, "--with-mesh", "--out", r"my clips\歩く.fbx")
    # Past the 260 characters that older Windows programs can open.
    deep = Path("my clips", *["a long name for a folder of takes"] * 8)
    deep.mkdir(parents=True)
    shutil.copy("demo/clips/jump.bvh", deep)
    for route in ("direct", "ik"):
        whole = "Z:" + str(Path("my clips").resolve()).replace("/", "\\")
        arguments = ["--target", HERO, "--route", route, "--out"]
        assert run(WINDOWS, whole, *arguments, rf"windows\{route}")["done"] == 7
        run(LINUX, "my clips", *arguments, f"linux/{route}")
        assert_alike(f"windows/{route}", f"linux/{route}")

    Path("my clips/broken.bvh").write_text("HIERARCHY")
    shutil.copy("demo/clips/jump.bvh", "my clips/día 1/walk.bvh")
    again = run(WINDOWS, ".\\my clips\\", "--target", HERO, "--route", "direct", "--out", r"windows\direct", status=1)
    assert (again["done"], again["skipped"], again["failed"]) == (1, 6, 1), again


def check_profile() -> None:
    """A profile that was saved on Windows works elsewhere."""
    Path("profiles").mkdir()
    saving = ["plan", r"demo\clips\walk.bvh", "--target", HERO.replace("/", "\\"), "--save", r"profiles\hero.toml"]
    subprocess.run([*WINDOWS, *saving], check=True, stdout=subprocess.DEVNULL)
    assert f'target = "../{HERO}"' in Path("profiles/hero.toml").read_text()
    for program, out in ((WINDOWS, "windows/profile"), (LINUX, "linux/profile")):
        run(program, "demo/clips/walk.bvh", "--profile", "profiles/hero.toml", "--out", out)
    assert_alike("windows/profile", "linux/profile")


def check_service() -> None:
    def curl(*arguments: str) -> str:
        return subprocess.check_output(["curl", "-fsS", "--noproxy", "*", "--max-time", "600", *arguments], text=True)

    serving = [*WINDOWS, "serve", "--listen", "127.0.0.1:0", "--data", "jobs"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert server.stdout
            jobs = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0] + "/v1/jobs"
            clips = shutil.make_archive("clips", "zip", "demo", "clips")
            job = jobs + "/" + json.loads(curl("-F", f"target=@{HERO}", "-F", f"clips=@{clips}", jobs))["id"]
            curl(f"{job}/events")
            curl("-o", "result.zip", f"{job}/result")
            curl("-X", "DELETE", job)
        finally:
            server.kill()
    with zipfile.ZipFile("result.zip") as archive:
        archive.extractall("windows/service")
    run(LINUX, "demo/clips", "--target", HERO, "--out", "linux/service/clips")
    assert_alike("windows/service", "linux/service")


subprocess.run([*WINDOWS, "demo", "--out", "demo"], check=True)
check_library()
check_service()
check_profile()
