"""A plain `attach` injects the agent into the programs of awkward/attach/, and harms none.

`make awkward` runs each many times over, in every setting. A plain run is the short pass.
"""

import os
import signal
import socket
import subprocess

import pytest

from support import cpu, need_root, wait_until
from support.processes import finish
from support.targets import proc_text, start_ready, status_field

ROUNDS = int(os.environ.get("AWKWARD_ROUNDS", 0))
SETTINGS = ["root", "user", "root without perf", "user without perf"]
BRIEFLY = ("--duration", "100ms")
LOSES_FIRST_ARGUMENT = cpu.NAME == "aarch64"  # A signal overwrites it, and libc may have no copy.


def pytest_generate_tests(metafunc):
    metafunc.parametrize("attacher", SETTINGS * ROUNDS or ["root", "user without perf"],
                         indirect=True)


@pytest.fixture
def attacher(request, ringside):
    if "root" in request.param:
        need_root()
    else:
        ringside = ringside.as_user()
    return ringside.refusing("perf_event_open") if "without perf" in request.param else ringside


@pytest.fixture
def program(build):
    return lambda name: build(f"awkward/attach/{name}.c", "-Wl,-z,now")


def has_agent(process):
    return any("libringside-agent" in proc_text(process.pid, f"task/{tid}/maps")
               for tid in os.listdir(f"/proc/{process.pid}/task"))


@pytest.mark.parametrize("name", ["small_stack", "coroutine_stack"])
def test_a_nearly_full_stack(attacher, program, name):
    process = start_ready(attacher.runner, program(name), stdin=subprocess.PIPE)
    attacher.attach(process.pid, BRIEFLY)
    was_injected = has_agent(process)
    assert finish(process).stdout == "ok\n"
    assert was_injected


@cpu.only_on("aarch64")
def test_scalable_vectors_survive_an_injection(attacher, program):
    process = start_ready(attacher.runner, program("scalable_vectors_aarch64"),
                          stdin=subprocess.PIPE)
    attacher.attach(process.pid, BRIEFLY)
    was_injected = has_agent(process)
    assert finish(process).stdout == "ok\n"
    assert was_injected


def test_calls_from_a_nearly_full_stack(attacher, program):
    profile = attacher.attach_from_go(program("calls_on_full_stack"), options=(
        "--mode", "alloc,custom", "--alloc-interval", "1"))
    assert profile.stdout == "ok\n"
    assert profile.stacks("custom", "where=deep").through("make_calls").total() == 2 * 7
    assert profile.stacks("alloc_space").through("make_calls").total() == 2 * (100 + 200 + 300)
    assert profile.stacks("inuse_space").through("make_calls").total() == 0


def test_timeouts_do_not_start_again(attacher, program):
    process = start_ready(attacher.runner, program("timeouts"), stdin=subprocess.PIPE)
    run = attacher.run("attach", process.pid, *BRIEFLY, "--mode", "cpu,wall", status=None)
    process.terminate()
    process.wait()
    assert process.stdout.read() == "ok\n", process.stderr.read()
    assert run.returncode == 0 and "timeouts a stop would start again" in run.stderr, run.stderr
    stacks = attacher.read("ringside.pb.zst").stacks("wall")
    assert stacks.through("in_sigtimedwait").total() > 0


@pytest.mark.parametrize("call", ["recv", "recvmsg", "io_uring", "epoll_wait"])
def test_the_only_thread_is_borrowed_from_its_wait(attacher, program, call):
    asked = ("--engine", "agent") if call == "io_uring" and LOSES_FIRST_ARGUMENT else ()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.send(b"1")
        process = start_ready(attacher.runner, program("one_wait"), call, stdin=theirs)
        wait_until(lambda: status_field(process.pid, "State") == "S", "the program to wait")
        attacher.attach(process.pid, (*BRIEFLY, *asked))
        was_injected = has_agent(process)
        ours.send(b"2")
        assert finish(process).stdout == "ok\n"
    assert was_injected


@pytest.mark.parametrize("call", ["poll", "select", "epoll_wait", "sigwaitinfo"])
def test_somebody_elses_signal_ends_no_earlier_wait(request, attacher, program, call):
    process = start_ready(attacher.runner, program("old_wait"), call, stdin=subprocess.PIPE)
    wait_until(lambda: status_field(process.pid, "State") == "S", "the program to wait")
    run = attacher.run("attach", process.pid, *BRIEFLY, status=None)
    was_injected = has_agent(process)
    process.send_signal(signal.SIGURG)
    wait_until(lambda: not int(status_field(process.pid, "ShdPnd"), 16)
               and status_field(process.pid, "State") in "SZ", "the signal to be taken")
    process.send_signal(signal.SIGUSR1)
    assert finish(process).stdout == "ok\n"
    needs_signals = "without perf" in request.node.callspec.params["attacher"]
    if needs_signals and call == "sigwaitinfo" and LOSES_FIRST_ARGUMENT:
        assert run.returncode and not was_injected and "--engine agent" in run.stderr, run.stderr
    else:
        assert not run.returncode and was_injected, run.stderr


@pytest.mark.parametrize("kernel", ["this", "old"])
def test_a_restartable_sequence(attacher, program, kernel):
    sequence = program("restartable_sequence")
    process = start_ready(attacher.runner, sequence, stdin=subprocess.PIPE)
    wrapper = (sequence,) if kernel == "old" else ()
    run = attacher.runner.run(*wrapper, attacher.path, "attach", process.pid, *BRIEFLY, status=None)
    assert finish(process).stdout == "ok\n"
    assert run.returncode == 0, run.stderr
