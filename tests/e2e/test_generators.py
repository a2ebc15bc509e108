"""Where perf is refused, the agent's samples go on after generated code only if that is safe."""

import sys

import pytest

from support import need

WORK = """
import time
def work():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        sum(range(10000))
"""
CALLBACK = "import ctypes; ctypes.CFUNCTYPE(None)(lambda: None)()"
OWN_CODE = "import mmap; code = mmap.mmap(-1, 4096, prot=7)"
THROUGH_LIBFFI = "import ctypes; ctypes.CDLL(None).mmap(None, 4096, 7, 0x22, -1, 0)"
CURE = "or add `--engine agent`"


@pytest.fixture
def without_perf(ringside):
    return ringside.refusing("perf_event_open")


@pytest.mark.parametrize("code, options, goes_on", [
    (CALLBACK, (), True),
    (OWN_CODE, (), False),
    (THROUGH_LIBFFI, (), False),
    (OWN_CODE, ("--engine", "agent"), True),
])
def test_launched(without_perf, code, options, goes_on):
    profile = without_perf.record(sys.executable, "-c", f"{code}{WORK}work()", options=options)
    assert (profile.stacks().through("work").total() > 0) == goes_on
    assert (CURE in profile.stderr) != goes_on, profile.stderr


@pytest.mark.parametrize("code, goes_on", [(CALLBACK, True), (OWN_CODE, False)])
def test_code_from_before_an_attach(without_perf, code, goes_on):
    wait = "import sys; print('ready 1', flush=True); sys.stdin.read(); "
    profile = without_perf.attach_from_go(sys.executable, "-c", f"{code}{WORK}{wait}work()")
    assert (profile.stacks().through("work").total() > 0) == goes_on
    assert (CURE in profile.stderr) != goes_on, profile.stderr


def test_a_regular_expression(without_perf):
    profile = without_perf.record(need("grep"), "-cP", r"(\d)\1{3}",
                                  input="".join(f"{n}\n" for n in range(10 ** 6)))
    assert profile.stacks().through("[generated code]").total() > 0
    assert CURE not in profile.stderr
