"""The fallback tests mean something only if the fixtures really take privileges away."""

import errno
import sys

import pytest

from support.stacks import Stacks

NUMBERS_X86_64 = {"perf_event_open": 298, "io_uring_setup": 425}
PRINT_ERRNO = """import ctypes, sys
ctypes.CDLL(None, use_errno=True).syscall(int(sys.argv[1]), 0, 0, 0, 0, 0)
print(ctypes.get_errno())"""


@pytest.mark.parametrize("call", NUMBERS_X86_64)
def test_the_filter_refuses_the_call(runner, call):
    refusing = runner.refusing(*NUMBERS_X86_64)
    done = refusing.run(sys.executable, "-c", PRINT_ERRNO, NUMBERS_X86_64[call])
    assert int(done.stdout) == errno.EPERM


def test_the_plain_user_is_not_root_and_can_write_in_the_folder(runner, workdir):
    runner.as_user().refusing("perf_event_open").run("touch", "file")
    assert (workdir / "file").stat().st_uid != 0


def test_stacks_are_matched_in_order():
    stacks = Stacks.parse("main;a b;c 3\nmain;c;a b 1\n")
    assert stacks.share("a b", "c") == 0.75
    assert stacks.without("c").total() == 0
