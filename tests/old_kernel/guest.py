"""The plugin of the pytest that runs in the guest. It gives each test the four settings."""

import json
import pathlib
import re
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from old_kernel.core import CORE, SETTINGS  # noqa: E402
from support import programs, wait_until  # noqa: E402

EXCHANGE = pathlib.Path("/exchange")
compile_here = programs.compile_program


def compile_on_the_host(command, program):
    """Or here, if it takes files that only the guest has. See machine.py."""
    folder = pathlib.Path(tempfile.mkdtemp(dir=EXCHANGE))
    words = [str(word).replace(str(program), program.name) for word in command]
    (folder / "draft").write_text(json.dumps(words))
    (folder / "draft").rename(folder / "request")
    wait_until((folder / "done").exists, "the host's compiler", timeout=600)
    if (folder / program.name).exists():
        shutil.copy(folder / program.name, program)
    else:
        compile_here(command, program)


def pytest_addoption(parser):
    parser.addoption("--core", action="store_true", help="run the tests that core.py lists")


def pytest_configure(config):
    if "ringside-guest" not in pathlib.Path("/proc/cmdline").read_text().split():
        pytest.exit("this changes the kernel's settings; use `make test-old-kernel`")
    programs.compile_program = compile_on_the_host


def take_apart(item):
    """The test's name outside the guest, and its setting."""
    setting = item.callspec.params["guest_setting"]
    return re.sub(rf"\[{setting}\]|(?<=\[){setting}-", "", item.nodeid), setting


def pytest_collection_modifyitems(config, items):
    if not config.option.core:
        return
    found = {take_apart(item): item for item in items}
    wanted = [(test, setting) for test, settings in CORE.items() for setting in settings]
    if gone := {test for test, setting in wanted if (test, setting) not in found}:
        pytest.exit(f"core.py lists tests that do not exist: {gone}", returncode=1)
    items[:] = [found[each] for each in wanted]


def pytest_runtest_logreport(report):
    """At once, since the end may be a long way off."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)


@pytest.fixture
def set_kernel():
    """set_kernel("yama/ptrace_scope", 1) changes one of the guest's settings for one test."""
    before = {}

    def change(name, value):
        path = pathlib.Path("/proc/sys/kernel", name)
        before.setdefault(path, path.read_text())
        path.write_text(str(value))

    yield change
    for path, value in before.items():
        path.write_text(value)


@pytest.fixture(autouse=True, params=SETTINGS)
def guest_setting(request, runner, set_kernel):
    who, loop = request.param.split("_")
    if who == "root":
        # These tests become a plain user here and there, and expect what most systems allow one.
        set_kernel("perf_event_paranoid", 2)
    else:
        vars(runner).update(vars(runner.as_user()))
    if loop == "poll":
        vars(runner).update(vars(runner.refusing("io_uring_setup")))
    return request.param
