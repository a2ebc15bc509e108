"""What belongs to one CPU has that CPU in its file's name: jit_x86_64.c, test_vectors_aarch64.py.

Other CPUs leave such tests out, and skip a test that builds such a program. Where each CPU has a
program of its own, ask for f"jit_{cpu.NAME}.c".
"""

import os
import pathlib
import platform

import pytest

NAME = platform.machine()
IS_EMULATED = "RINGSIDE_EMULATED" in os.environ  # And so, too slow for high rates.
ALL = ("aarch64", "x86_64")
MUTEX_SIZE = {"aarch64": 48, "x86_64": 40}[NAME]


def is_ours(path):
    return not any(f"_{name}" in pathlib.Path(path).name for name in ALL if name != NAME)


def skip_unless_ours(path):
    if not is_ours(path):
        pytest.skip(f"{pathlib.Path(path).name} is for another CPU")


def only_on(name):
    """A mark for one test, or for one of its parameters."""
    assert name in ALL
    return pytest.mark.skipif(name != NAME, reason=f"only on {name}")


def flags_here(flags):
    """A compiler's flags. With -m32 the test is skipped, unless the compiler has that."""
    if "-m32" not in flags:
        return flags
    if NAME != "x86_64":
        pytest.skip("this CPU's compiler has no -m32")
    return (*flags, "-idirafter/usr/include/x86_64-linux-gnu")  # For the kernel's asm/.
