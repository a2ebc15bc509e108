"""Return addresses that are signed, or that only a register holds."""

import pytest

from support.truth import assert_whole


@pytest.mark.parametrize("compiler, engine, protection", [
    ("gcc", "agent", "standard"), ("gcc", "kernel", "pac-ret+leaf+b-key"),
    ("clang", "agent", "standard"),
])
def test_signed_return_addresses(ringside, runner, build, compiler, engine, protection):
    if "paca" not in runner.run("cat", "/proc/cpuinfo").stdout.split():
        pytest.skip("this CPU signs no pointers")
    program = build("odd_frames.c", "-fno-builtin", f"-mbranch-protection={protection}",
                    compiler=compiler)
    profile = ringside.record(program, options=["--engine", engine])
    assert profile.info["samples"] >= 500
    stacks = profile.stacks()
    assert_whole(stacks, at_least=0.99)
    assert stacks.share("main", "send_signal", "outer_handler", "inner_handler") > 0.15, stacks


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_wait_in_a_function_without_a_frame_has_its_callers(ringside, build, compiler):
    program = build("leaf_waits_aarch64.c", compiler=compiler)
    profile = ringside.record(program, options=["--engine", "kernel"])  # An agent wraps syscall().
    waits = profile.stacks("wall").through("start_thread")
    for callers in [("by_itself",), ("by_once", "with_one_call"), ("by_twice", "with_two_calls"),
                    ("by_pointer", "[unknown]"), ("by_indirect", "[unknown]")]:
        path = ("start_thread", *callers, "syscall")
        assert waits.where(lambda frames: tuple(frames[-len(path):]) == path).total() \
            > 0.13 * waits.total(), waits
    in_mutex = waits.through("by_mutex").where(lambda frames: "mutex_lock" in " ".join(frames))
    assert in_mutex.total() > 0.13 * waits.total(), waits
