"""What happens without the things that docs/kernels.md lists, as far as they can be hidden here."""

import platform
import re

import pytest

from support import BUILD, need, need_root
from support.call_graph import output_of
from support.truth import assert_whole


def test_a_kernel_that_says_it_is_old(ringside, runner):
    def run(*arguments):
        return runner.run(need("setarch"), "--uname-2.6", ringside.path, *arguments)

    assert "older than 5.9" in run("doctor").stdout
    assert "older than 5.9" in run("record", "--", "true").stderr
    assert ringside.read(runner.folder / "ringside.pb.zst").info["trigger"] == "timer"
    assert "older than" not in run("record", "--engine", "kernel", "--", "true").stderr
    assert "older than" not in ringside.record("true").stderr


def test_a_kernel_without_schedstat(ringside, runner):
    need_root()

    def run(*arguments):
        return runner.run(need("unshare"), "--mount", "sh", "-c",
                          'mount --bind /dev/null /proc/$$/schedstat && exec "$@"', "sh",
                          ringside.path, *arguments)

    assert "CONFIG_SCHEDSTATS" in run("doctor").stdout
    assert "waiting time is not seen" in run("record", "--", "true").stderr
    assert "not supported" not in ringside.run("doctor").stdout


def test_a_seccomp_profile_that_knows_no_recent_calls(ringside, build):
    confined = ringside.as_user().refusing("openat2", "close_range", "pidfd_open",
                                           "io_uring_setup")
    stacks = confined.attach_from_go(build("steady.c"), 300, options=("--engine", "agent")).stacks()
    assert stacks.share("start_thread", "work") > 0.5, stacks
    assert_whole(stacks, 0.95)


@pytest.mark.skipif(platform.libc_ver()[1] > "2.37",
                    reason="newer headers choose newer versions of old functions")
def test_nothing_needs_a_glibc_after_2_34():
    symbols = output_of("objdump", "-T", BUILD / "ringside", *BUILD.glob("libringside-*.so"))
    needs = re.findall(r"GLIBC_2\.(\d+)\S* +(\w+)", symbols)
    assert needs and not [name for minor, name in needs if int(minor) > 34]
