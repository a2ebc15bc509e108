"""A program times its own waits; wall mode must agree within 5% and cut no call short."""

import os
import select
import signal
import subprocess
import time

import pytest

from support import ROOT, noisy
from support.processes import finish
from support.truth import assert_close, figures, wait_for_ready

PHASES = ("in_nanosleep", "in_poll", "in_epoll_wait", "in_semaphore", "in_compute")
PATHS = {phase: ("_start", "main", *["under_alloca"] * 3, phase) for phase in PHASES}
STATES = {
    "in_nanosleep": ["sleeping"],
    "in_poll": ["sleeping", "io"],
    "in_epoll_wait": ["sleeping", "io"],
    "in_semaphore": ["lock"],
    "in_compute": ["running", "runnable"],
}


def check(profile, measured, idle_threads):
    stacks = profile.stacks("wall")
    assert_close(stacks, PATHS, measured)
    for phase, states in STATES.items():
        in_state = sum(profile.stacks("wall", f"state={state}").through(phase).total()
                       for state in states)
        assert in_state > 0.9 * measured[phase], f"{phase} is not {' or '.join(states)}"

    # The idle threads were there for all of the phases, and not for longer than the recording.
    idle = stacks.through("start_thread", "stay_idle").total()
    assert idle >= 0.95 * idle_threads * sum(measured[phase] for phase in PHASES)
    assert idle <= idle_threads * (profile.info["end"] - profile.info["start"])


@pytest.mark.parametrize("idle_threads", [0, 1000])
@pytest.mark.covers("Native", "Waits")
def test_recorded(ringside, build, idle_threads):
    profile = ringside.record(build("waits.c"), idle_threads)
    check(profile, figures(profile.stdout), idle_threads)


@pytest.mark.parametrize("idle_threads", [0, 3, 1000])
def test_attached(ringside, build, idle_threads):
    profile = ringside.attach_from_go(build("waits.c"), idle_threads)
    check(profile, figures(profile.stdout), idle_threads)


def test_recorded_by_a_plain_user_without_perf(ringside, build):
    profile = ringside.as_user().refusing("perf_event_open").record(build("waits.c"))
    check(profile, figures(profile.stdout), 0)


def test_a_thread_that_moves_in_a_still_process_is_noticed(ringside, build):
    profile = ringside.record(build("still.c"))
    measured, stacks = figures(profile.stdout), profile.stacks("wall")
    with noisy():
        for wait, time_taken in measured.items():
            assert stacks.through(wait).total() == pytest.approx(time_taken, abs=0.25e9)
        assert stacks.through("stay_idle").total() == pytest.approx(300 * sum(measured.values()),
                                                                    rel=0.1)


def test_more_threads_end_at_once_than_the_kernel_can_report(ringside, build):
    threads, path = 10_000, ringside.new_profile_path()
    recording = ringside.start("record", "-o", path, "--", build(ROOT / "tests/bench/idle.c"),
                               threads, stdin=subprocess.PIPE)
    target = os.pidfd_open(wait_for_ready(recording)["ready"])
    start = time.monotonic()
    time.sleep(1.5)
    recording.send_signal(signal.SIGSTOP)
    lived = time.monotonic() - start
    signal.pidfd_send_signal(target, signal.SIGKILL)
    select.select([target], [], [])
    os.close(target)
    recording.send_signal(signal.SIGCONT)
    finish(recording, status=128 + signal.SIGKILL)
    profile = ringside.read(path)
    assert threads * lived <= profile.stacks("wall").total() / 1e9
    assert profile.stacks("wall").total() <= (threads + 1) * (profile.info["end"]
                                                              - profile.info["start"])
