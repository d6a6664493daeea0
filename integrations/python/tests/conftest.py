import os
import subprocess

import pytest

import rigshift


@pytest.fixture(scope="session")
def command():
    """Runs the binary that the variable RIGSHIFT names, and returns what it prints."""
    return lambda *arguments: subprocess.check_output([os.environ["RIGSHIFT"], *arguments], text=True)


@pytest.fixture(scope="session")
def demo(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command("demo", "--out", folder)
    return folder


@pytest.fixture
def walk_file(demo):
    return next((demo / "clips").glob("walk.*"))


@pytest.fixture
def hero_file(demo):
    return demo / "characters" / "lanky.glb"


@pytest.fixture
def source(walk_file):
    return rigshift.load(walk_file)


@pytest.fixture
def hero(hero_file):
    return rigshift.Target(hero_file)
