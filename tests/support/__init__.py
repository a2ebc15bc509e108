"""What the tests share. The fixtures that hand it out are in conftest.py."""

import contextlib
import os
import pathlib
import shutil
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("RINGSIDE_BUILD", "build")
PROGRAMS = ROOT / "tests" / "programs"
FULL_RATE = "--max-overhead", "none"  # Even for a program whose threads switch very often.


class NoisyFigure(AssertionError):
    """The only failure after which a test is run again; see conftest.py."""


@contextlib.contextmanager
def noisy():
    """Wraps assertions on a measured figure that a busy machine can spoil, for two more tries.

    Checks for harm or exactness never go inside, and come before it.
    """
    try:
        yield
    except AssertionError as failure:
        raise NoisyFigure(failure) from failure


def missing(what):
    """Skips the test for want of a tool. CI installs every tool, so there it fails instead."""
    reason = f"{what} is missing (`make test` installs it)"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(tool):
    """The path of a tool; the distribution's own build comes before any other on PATH."""
    return shutil.which(tool, path="/usr/bin:/bin") or shutil.which(tool) or missing(tool)


def need_conda(name):
    """The folder of one of the programs in .ci/tools.txt."""
    folder = pathlib.Path(os.environ.get("RINGSIDE_TEST_TOOLS", "/opt/ringside-test-tools"), name)
    return folder if (folder / ".complete").exists() else missing(f"conda-forge's {name}")


def need_library(name):
    found = sorted(pathlib.Path("/usr/lib").glob(f"*-linux-gnu/{name}"))
    return str(found[-1]) if found else missing(name)


def need_root():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs root")


def wait_until(condition, what, timeout=30):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def on_one_core():
    """The words to put before a command."""
    return need("taskset"), "-c", min(os.sched_getaffinity(0))
