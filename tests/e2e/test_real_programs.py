"""The distribution's own stripped, optimized programs: 99.5% of stacks reach the thread's root."""

import pytest

from support.cpu import IS_EMULATED
from support.truth import assert_whole
from support.workloads import WORKLOADS

HZ = "999" if IS_EMULATED else "2999"

# A frame that most of each program's time must go through.
LANDMARKS = {
    "sqlite3": "sqlite3VdbeExec",
    "xz": "start_thread",
    "lua": "lua_pcallk",
    "perl": "Perl_runops_standard",
    "python3": "_PyEval_EvalFrameDefault",
    "redis": "aeMain",
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_stacks_are_whole(ringside, runner, name):
    path = ringside.new_profile_path()
    WORKLOADS[name](runner, [ringside.path, "record", "-o", path, "--hz", HZ,
                             "--interpreter-frames", "--"])
    profile = ringside.read(path)
    assert profile.info["samples"] >= 200
    assert profile.info["truncated"] <= 0.005 * profile.info["samples"]
    stacks = profile.stacks()
    assert_whole(stacks)
    assert stacks.without("[kernel]").share(LANDMARKS[name]) > 0.8, stacks
