"""Prints a Markdown table of how whole runs scale, on generated clips: python3 benches/scaling.py BINARY [RUNS]

Needs Python 3.11 on Linux or macOS, and about 6 GB of free space in the temporary folder (TMPDIR).
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LIBRARY_CLIPS = 1000
LONG_CLIP_FRAMES = 30_000
TARGETS = 8

Command = list[str | Path]


@dataclass
class Cost:
    seconds: float
    user_seconds: float
    system_seconds: float
    # The system counts this script's own memory, about 15 MB, as the least that a child has.
    peak_mb: float


def cost_of(command: Command) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime, usage.ru_stime, peak_bytes / 1e6)


class Workshop:
    """A temporary folder with generated clips and characters."""

    def __init__(self, binary: Path, folder: Path, runs: int) -> None:
        self.binary, self.folder, self.runs, self.out = binary, folder, runs, folder / "out"
        cost_of([binary, "demo", "--out", folder / "demo"])
        self.hero = folder / "demo/characters/ordinary.glb"
        # On the rig with no fingers, a row is about as long as in CMU's captures.
        walk, performer = folder / "walk.bvh", folder / "demo/characters/stocky.glb"
        cost_of([binary, "run", folder / "demo/clips/walk.bvh", "--target", performer, "--fps", "90", "--out", walk])
        self.header, _, motion = walk.read_text().partition("MOTION")
        _, self.frame_time, *self.rows = motion.strip().splitlines()

    def write_clip(self, path: Path, frames: int, first: int = 0) -> None:
        """The walk, forwards and backwards in turn for as long as it takes."""
        rows = self.rows + self.rows[-2:0:-1]
        with path.open("w") as file:
            file.write(f"{self.header}MOTION\nFrames: {frames}\n{self.frame_time}\n")
            file.writelines(rows[frame % len(rows)] + "\n" for frame in range(first, first + frames))

    def library(self, clips: int) -> Path:
        folder = self.folder / f"library{clips}"
        folder.mkdir()
        for clip in range(clips):
            self.write_clip(folder / f"{clip:05}.bvh", len(self.rows), first=clip)
        return folder

    def command(self, source: Path, targets: list[Path], *options: str) -> Command:
        named: Command = [word for target in targets for word in ("--target", target)]
        return [self.binary, "run", source, *named, "--out", self.out, *options]

    def bare_copy(self, source: Path) -> Command:
        """Shows how the disk alone scales."""
        return ["cp", "-R", source, self.out]

    def best(self, *commands: Command, runs: int = 0) -> list[Cost]:
        """The fastest run of each. They take turns, so that a busy moment does not fall on one alone."""
        costs: list[list[Cost]] = [[] for _ in commands]
        os.sync()
        for _ in range(runs or self.runs):
            for command, own in zip(commands, costs, strict=True):
                own.append(cost_of(command))
                shutil.rmtree(self.out, ignore_errors=True)
        return [min(own, key=lambda cost: cost.seconds) for own in costs]


def row(work: str, cost: Cost, remark: str = "") -> str:
    times = " | ".join(f"{1e3 * seconds:,.1f}" for seconds in (cost.seconds, cost.user_seconds, cost.system_seconds))
    return f"| {work} | {times} | {cost.peak_mb:.0f} | {remark} |"


def scaling(shop: Workshop) -> Iterator[str]:
    yield "| work | wall ms | user ms | system ms | peak MB | ratio |\n|---|---|---|---|---|---|"
    frames, heroes = len(shop.rows), [shop.hero]
    version, short = shop.best([shop.binary, "--version"], shop.command(shop.folder / "walk.bvh", heroes), runs=30)
    yield row("`rigshift --version`", version)
    yield row(f"one clip of {frames} frames", short, f"limit {5e3 * version.seconds + 20:.1f} ms")

    library, large_library = shop.library(LIBRARY_CLIPS), shop.library(10 * LIBRARY_CLIPS)
    few, many, few_copied, many_copied = shop.best(
        *(shop.command(folder, heroes) for folder in (library, large_library)),
        *map(shop.bare_copy, (library, large_library)),
    )
    shutil.rmtree(large_library)
    yield row(f"{LIBRARY_CLIPS:,} such clips", few, f"{LIBRARY_CLIPS * frames / few.seconds:,.0f} frames/s")
    growth = f"{many.seconds / few.seconds:.1f}× the time, {many.peak_mb - few.peak_mb:+.0f} MB"
    yield row(f"{10 * LIBRARY_CLIPS:,} such clips", many, growth)
    yield row(f"`cp` of the {LIBRARY_CLIPS:,}", few_copied)
    growth = f"{many_copied.seconds / few_copied.seconds:.1f}× the time"
    yield row(f"`cp` of the {10 * LIBRARY_CLIPS:,}", many_copied, growth)

    clips = {length: shop.folder / f"long{length}.bvh" for length in (LONG_CLIP_FRAMES, 10 * LONG_CLIP_FRAMES)}
    for length, path in clips.items():
        shop.write_clip(path, length)
    for route in ("direct", "ik"):
        long, longer = shop.best(*(shop.command(path, heroes, "--route", route) for path in clips.values()))
        yield row(f"one clip of {LONG_CLIP_FRAMES:,} frames, {route}", long)
        growth = f"{longer.seconds / long.seconds:.1f}× the time"
        yield row(f"one clip of {10 * LONG_CLIP_FRAMES:,} frames, {route}", longer, growth)

    cast = [Path(shutil.copy(shop.hero, shop.folder / f"hero{number}.glb")) for number in range(TARGETS)]
    alone, together = shop.best(shop.command(library, heroes), shop.command(library, cast))
    gain = f"{TARGETS * alone.seconds / together.seconds:.2f}× as fast as {TARGETS} runs"
    yield row(f"{LIBRARY_CLIPS:,} clips onto {TARGETS} targets", together, gain)


def main(binary: str, runs: str = "3") -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in scaling(Workshop(Path(binary).resolve(), Path(folder), int(runs))):
            print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
