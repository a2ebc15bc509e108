"""The CPU total is the kernel's own account, also for work that sampling cannot see."""

import sys

import pytest

from support import noisy
from support.truth import TRIGGERS, assert_close, figures


@pytest.fixture(params=["as is", "plain user", "timer"])
def accounted(request, ringside, build):
    """Records a command, checks the total, and returns the profile."""
    if request.param != "as is":
        ringside = ringside.as_user().refusing(*TRIGGERS.get(request.param, ()))

    def record(*command):
        profile = ringside.record(build("account.c"), *command)
        assert_close(profile.stacks(), {"cpu": ()}, figures(profile.stdout))
        return profile

    return record


def test_3000_short_threads(accounted, build):
    stacks = accounted(build("short_lives.c"), "threads", 3000).stacks()
    assert stacks.through("brief_work").total() >= 0.9 * 3000 * 400_000, stacks


def test_a_few_short_threads_have_stacks_at_a_low_rate(ringside, build):
    """As in a quiet service that starts one for each request, under rotation."""
    stacks = ringside.record(build("short_lives.c"), "requests", 20,
                             options=["--hz=99", "--engine=kernel"]).stacks()
    with noisy():
        assert 0.4 < stacks.through("request").total() / (20 * 4e6) < 1.1, stacks


def test_1500_short_processes(accounted, build):
    child = build("short_lives.c", name="brief")
    profile = accounted(build("short_lives.c"), "processes", 1500, child)
    assert profile.stacks("cpu", "process name=brief").total() >= 0.9 * 1500 * 400_000


def test_a_shells_earlier_orphan_is_not_charged(ringside, runner, workdir, steady):
    runner.run("sh", "-c", '(sleep 0.1; "$1" 300 >out &) & exec "$0" record -o p.pb.zst -- '
               'sh -c "until grep -qs total out; do sleep 0.2; done; sleep 0.1"',
               ringside.path, steady)
    assert ringside.read(workdir / "p.pb.zst").stacks().total() < 200e6


def test_time_in_the_kernel(accounted):
    profile = accounted("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=5000")
    stacks = profile.stacks("cpu", "process name=dd")
    assert stacks.total() > 0.9 * profile.stacks().total()

    def is_charged_to_the_kernel(frames):
        return "[kernel]" in frames or any("read" in name for name in frames)

    assert stacks.where(is_charged_to_the_kernel).total() > 0.9 * stacks.total(), stacks


def test_time_in_the_kernel_under_a_parent_that_the_kernel_samples(ringside):
    """The event for that time has been off, since a program that generates code needs none."""
    script = ("import mmap, subprocess, time; mmap.mmap(-1, 1, mmap.MAP_PRIVATE, mmap.PROT_EXEC); "
              "time.sleep(0.3); subprocess.run('dd if=/dev/zero of=/dev/null bs=4M count=1500'"
              ".split())")
    stacks = ringside.record(sys.executable, "-c", script).stacks("cpu", "process name=dd")
    with noisy():
        assert stacks.share("[unsampled]") < 0.15, stacks
