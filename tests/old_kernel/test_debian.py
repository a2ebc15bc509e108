"""Tests for the guest alone, which may change its kernel's settings and mount things."""

import os
import shutil
import subprocess

import pytest

from support import PROGRAMS, ROOT, need
from support.call_graph import output_of
from support.truth import figures

pytestmark = pytest.mark.usefixtures("guest_setting")  # Which only the guest has.


def test_the_setting_is_what_it_says(ringside, guest_setting):
    who, loop = guest_setting.split("_")
    info = ringside.record("true").info
    assert info["facts"]["kernel"] == os.uname().release
    assert info["facts"]["loop"] == {"uring": "io_uring", "poll": "poll"}[loop]
    assert info["trigger"] == ("perf" if who == "root" else "timer")
    assert ("perf_event_paranoid is 3" in ringside.run("doctor").stdout) == (who == "user")


def test_a_program_that_overlayfs_has_copied_up(ringside, build, workdir):
    """As in a container that has changed its mode. Then stat() and its mapping disagree."""
    for layer in ("lower", "upper", "work", "merged"):
        (workdir / layer).mkdir()
    shutil.copy(build("steady.c"), workdir / "lower")
    subprocess.run(["mount", "-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work",
                    "none", "merged"], cwd=workdir, check=True)
    try:
        (workdir / "merged/steady").chmod(0o555)
        profile = ringside.record("merged/steady", 300)
    finally:
        subprocess.run(["umount", "merged"], cwd=workdir, check=True)
    assert profile.stacks().share("start_thread", "work") > 0.7, profile.stacks()


@pytest.fixture(scope="module")
def sessions(build, staged_command):
    """The command line of programs/gem/sessions.rb. `gem install` would take minutes here."""
    native = build(ROOT / "gem/ext/native.c", "-shared", "-fPIC",
                   *output_of("pkg-config", "--cflags", "ruby").split(), name="native.so")
    library = shutil.copytree(ROOT / "gem/lib", native.parent / "lib")
    scripts = shutil.copytree(PROGRAMS / "gem", native.parent / "scripts")
    shutil.copy(native, library / "ringside")
    return ["env", f"RINGSIDE={staged_command}", need("ruby"), "--disable-gems", "-I", library,
            scripts / "sessions.rb"]


@pytest.mark.parametrize("paranoia", [2, 3])
def test_the_gem_under_yama(ringside, runner, sessions, set_kernel, paranoia):
    """It attaches to its own process where only an ancestor may trace one, as on Ubuntu."""
    set_kernel("yama/ptrace_scope", 1)
    set_kernel("perf_event_paranoid", paranoia)
    stranger = runner.start("sleep", 600)
    assert "ptrace_scope forbids" in ringside.attach(stranger.pid, ("--mode", "wall"),
                                                     status=2).stderr
    runner.run(*sessions, "waits")
    profile = ringside.read(runner.folder / "waits.pb.zst")
    waited = {who: profile.stacks("wall", f"who={who}").total() for who in ("parent", "child")}
    assert waited == pytest.approx({"parent": 2e9, "child": 2e9}, rel=0.1), (
        profile.info["notes"], profile.stacks("wall"))


def test_exceptions_and_locks(ringside, known):
    """The part of e2e/test_dotnet.py that an emulator has time for."""
    profile = ringside.record(*known, "throw", "contend", options=("--mode", "exceptions,locks"))
    measured = figures(profile.stdout)
    thrown = profile.stacks("exceptions", "exception type=Shop.OutOfStock")
    assert thrown.through("Shop.Known.Reserve").total() == measured["out_of_stock"]
    waited = profile.stacks("lock_time").through("Shop.Known.EnterMonitor")
    assert waited.total() == pytest.approx(measured["monitor_time"], rel=0.1)
