import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from mmsar.configs.rig import SHIPPED

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"
MMSAR = [sys.executable, "-m", "mmsar.app"]


def pytest_sessionstart(session):
    """Compile the kernels once, before the workers would each do so into one cache."""
    if session.config.getoption("numprocesses", None):
        subprocess.run([sys.executable, "-m", "mmsar.app.compile_kernels"], check=True)


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("settings"))


@pytest.fixture(scope="session")
def real():
    """Other people's recordings, which are not part of this repository."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"needs the real recording {name}")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def mmsar():
    """Run the command. With `fails`, it must end in one message that holds those words."""

    def run(*arguments, fails=None):
        command = [*MMSAR, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if fails is None:
            assert done.returncode == 0, done.stderr
        else:
            assert done.returncode != 0
            assert fails in done.stderr
            assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stdout

    return run


@pytest.fixture
def spawn():
    """Start the command in the background."""
    started = []

    def start(*arguments):
        command = [*MMSAR, *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def rig_file(tmp_path):
    """The shipped rail rig with some settings changed. A mover replaces the shipped one."""

    def write(**sections):
        values = yaml.safe_load((SHIPPED / "rail.yaml").read_text())
        for name, changes in sections.items():
            merge = name != "mover" and isinstance(changes, dict)
            values[name] = values[name] | changes if merge else changes
        (tmp_path / "rig.yaml").write_text(yaml.safe_dump(values))
        return tmp_path / "rig.yaml"

    return write


@pytest.fixture
def emulate(mmsar, tmp_path):
    """Capture on emulated hardware, into tmp_path/scan."""
    return lambda rig, *more, **how: mmsar(
        "capture", rig, "--emulate", "--out", tmp_path / "scan", *more, **how
    )


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline_s = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline_s, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture(scope="session")
def recorded(mmsar, tmp_path_factory):
    """One pass of the shipped rig, with the images that were made live beside it."""
    folder = tmp_path_factory.mktemp("recorded")
    mmsar("capture", "rail", "--emulate", "--out", folder / "scan", "--images", folder / "live")
    return folder / "scan"
