"""The example in the first release's manual, which must run as it stands."""

import shutil

EXAMPLE = """
import rigshift

source, hero = rigshift.load("walk.bvh"), rigshift.Target("hero.glb")
walk = source.clips[0]

baked = hero.bake(source, walk)
baked.poses.rotations  # (frames, joints, 4); also translations and scales

plan = hero.plan(source)
poses = plan.apply(walk.poses.rotations, walk.poses.translations)  # any leading shape

verdict = rigshift.Judge(hero).measure(baked, against=(source, walk))
summary = rigshift.run("clips", "hero.glb", "out", route="ik", progress=print)
"""


def test_the_released_example_runs(command, walk_file, hero_file, tmp_path, monkeypatch):
    command("run", walk_file, "--target", hero_file, "--format", "bvh", "--out", tmp_path / "clips")
    shutil.copy(tmp_path / "clips" / "walk.bvh", tmp_path)
    shutil.copy(hero_file, tmp_path / "hero.glb")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(EXAMPLE, names)  # noqa: S102 - the text is the released one, unformatted
    assert names["poses"].rotations.shape == names["baked"].poses.rotations.shape
    assert names["verdict"].readings
    assert (tmp_path / "out" / "walk.glb").is_file()
