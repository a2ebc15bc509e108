"""Go programs, which have no .eh_frame and start their stacks in their own way."""

import os

import pytest

from support import PROGRAMS, need


@pytest.mark.parametrize("flags, leaf", [
    ([], ["main.spin", "main.mix"]),
    (["-buildmode=pie", "-ldflags=-s -w"], ["main.spin"]),
], ids=["plain", "stripped"])
def test_goroutines_are_whole_and_named(ringside, runner, workdir, flags, leaf):
    runner.run(need("go"), "build", *flags, "-o", "goroutines", PROGRAMS / "goroutines.go",
               env={**os.environ, "GOCACHE": str(workdir / "cache")})
    stacks = ringside.record("./goroutines").stacks().through("main.spin")
    assert stacks.share("runtime.goexit", "main.work", "main.spin") == 1
    assert stacks.through("runtime.main", "main.main", "main.work").total() > 0
    assert stacks.share(*leaf) > 0.2
