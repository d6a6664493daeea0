import signal
import sys
import threading

import numpy as np
import pytest

import rigshift


@pytest.fixture
def library(walk_file, tmp_path):
    folder = tmp_path / "clips"
    folder.mkdir()
    for number in range(200):
        (folder / f"{number}{walk_file.suffix}").write_bytes(walk_file.read_bytes())
    return folder


def test_a_run_tells_of_each_clip_and_outlives_a_bad_file(demo, hero_file, tmp_path):
    broken, events = tmp_path / "broken.bvh", []
    broken.write_text("HIERARCHY\nROOT")
    arguments = ([demo / "clips", broken], hero_file, tmp_path / "out")
    summary = rigshift.run(*arguments, progress=events.append, format="npz")
    count = len(list((demo / "clips").iterdir()))
    assert (summary["done"], summary["failed"], events[-1]) == (count, 1, summary)
    clips = [event for event in events if event["event"] == "clip"]
    assert [event["source"] for event in clips if event["status"] == "failed"] == [str(broken)]
    for event in (event for event in clips if event["status"] == "done"):
        assert len(np.load(event["output"])["local_rotations"]) == event["frames"]
    assert rigshift.run(*arguments, format="npz")["skipped"] == count
    shards = [rigshift.run(*arguments, format="npz", force=True, shard=(part, 2)) for part in (1, 2)]
    assert sum(shard["done"] for shard in shards) == count


def test_a_wrong_target_is_an_exception(demo, tmp_path):
    with pytest.raises(rigshift.Error, match=r"absent\.glb"):
        rigshift.run(demo / "clips", "absent.glb", tmp_path)


def test_an_exception_in_the_callback_stops_a_run_that_can_be_resumed(library, hero_file, tmp_path):
    def progress(event):
        if event["event"] == "clip":
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        rigshift.run(library, hero_file, tmp_path / "out", progress=progress, route="ik")
    rest = rigshift.run(library, hero_file, tmp_path / "out", route="ik")
    assert rest["done"] > 0 and rest["skipped"] > 0 and rest["done"] + rest["skipped"] == 200


def interrupt_during(call):
    """Sends SIGINT from a thread that can run only once the native call has released the GIL."""
    entered = threading.Event()
    sender = threading.Thread(target=lambda: (entered.wait(), signal.raise_signal(signal.SIGINT)))
    sender.start()
    interval, ends = sys.getswitchinterval(), []

    def watch(_frame, event, function):
        if event == "c_call" and getattr(function, "__name__", "") in ("run", "bake", "apply"):
            entered.set()
        elif entered.is_set() and getattr(function, "__name__", "") in ("run", "bake", "apply"):
            ends.append(event)

    # A shell starts background jobs with SIGINT ignored, and Python then sets no handler.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sys.setswitchinterval(1000)
        with pytest.raises(KeyboardInterrupt):
            sys.setprofile(watch)
            call()
    finally:
        sys.setprofile(None)
        sys.setswitchinterval(interval)
        sender.join()
        signal.signal(signal.SIGINT, handler)
    assert ends == ["c_exception"]


def test_ctrl_c_stops_a_run(library, hero_file, tmp_path):
    interrupt_during(lambda: rigshift.run(library, hero_file, tmp_path / "out", route="ik"))
    assert len(list(tmp_path.glob("out/*.glb"))) < 200


def test_ctrl_c_stops_apply_and_bake(source, hero, hero_file):
    plan, slow = hero.plan(source), rigshift.Target(hero_file, route="ik", fps=20_000)
    interrupt_during(lambda: plan.apply(np.tile(source.rest.rotations, (30_000, 1, 1))))
    interrupt_during(lambda: slow.bake(source, source.clips[0]))
