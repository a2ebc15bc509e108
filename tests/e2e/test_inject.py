"""collector/inject on real processes, through tests/programs/inject.c."""

import json
import os
import random
import resource
import shutil
import signal
import time
import types

import pytest

from support import cpu, need, need_root, wait_until
from support.processes import finish
from support.programs import LIBRARY
from support.targets import (assert_unharmed, footprint, proc_text, start_contained, start_ready,
                             start_redis, status_field)

HOST_FLAGS = ("-lm", "-Wl,-z,now")


@pytest.fixture
def host(build):
    return build("inject_host.c", *HOST_FLAGS)


@pytest.fixture
def guest(build):
    return build("inject_guest.c", "-shared", "-fPIC", "-lm", name="libguest.so")


@pytest.fixture
def injector(build):
    return build("inject.c", "-Wl,--wrap=ptrace", *LIBRARY)


@pytest.fixture
def inject(injector, guest, runner):
    def run(pid, *more, library=guest, function="visit", argument=40, by=runner, expect="ok"):
        done = by.run(injector, pid, library, function, argument, *more)
        outcome = types.SimpleNamespace(**json.loads(done.stdout), message=done.stderr)
        assert expect in (None, outcome.status), outcome
        return outcome

    return run


def wait_until_asleep(pid):
    wait_until(lambda: status_field(pid, "State") == "S", "the program to wait")


@pytest.mark.parametrize("scenario", [
    "idle", "state", "malloc", "malloc threads", "dlopen", "read", "write write", "write writev",
    "write send", "write sendmsg", "stack 6000", "returns",
])
def test_calls_the_function_and_leaves_no_trace(runner, host, inject, scenario):
    process = start_ready(runner, host, *scenario.split())
    outcomes = [inject(process.pid) for _ in range(8)]
    assert [(o.value, o.was_loaded) for o in outcomes] == [(40 + i, i > 0) for i in range(8)]
    assert_unharmed(process)


def test_finds_a_safe_point_beside_jemalloc(runner, host, inject):
    need("redis-server")  # It brings jemalloc.
    process = start_ready(runner, host, "malloc", "threads", env={"LD_PRELOAD": "libjemalloc.so.2"})
    assert "jemalloc" in proc_text(process.pid, "maps")
    assert [inject(process.pid).value for _ in range(20)] == list(range(40, 60))
    assert_unharmed(process)


def test_later_injections_leak_nothing(runner, host, inject):
    process = start_ready(runner, host, "idle")
    untouched = footprint(process.pid)
    inject(process.pid)
    before = footprint(process.pid)
    for _ in range(30):
        inject(process.pid)
    assert footprint(process.pid) == before
    assert all(before[key] == untouched[key] for key in ("descriptors", "nice"))


@pytest.mark.parametrize("call", ["nanosleep", "poll", "select", "semaphore"])
def test_a_wait_is_not_cut_short(runner, host, inject, call):
    process = start_ready(runner, host, "wait", call)
    for _ in range(2):
        time.sleep(0.3)
        inject(process.pid)
    assert 1 <= float(process.stdout.readline()) < 1.5
    assert_unharmed(process)


def test_each_thread_can_be_asked_for(runner, host, inject):
    process = start_ready(runner, host, "mixed")
    inject(process.pid)
    for tid in map(int, os.listdir(f"/proc/{process.pid}/task")):
        wait_until(lambda: inject(process.pid, "thread", tid, function="own_id",
                                  expect=None).value == tid, "the thread")
    assert_unharmed(process)


def test_only_a_signal_interrupts_a_wait(runner, host, inject):
    process = start_ready(runner, host, "signals")
    for count in (1, 2, 3):
        wait_until_asleep(process.pid)
        inject(process.pid)
        wait_until_asleep(process.pid)
        inject(process.pid, function="signal_self", argument=int(signal.SIGUSR1))
        assert process.stdout.readline() == f"{count}\n"
    assert_unharmed(process)


def test_a_stop_signal_that_comes_meanwhile_takes_effect(runner, host, inject):
    process = start_ready(runner, host, "state")
    inject(process.pid, function="signal_self", argument=int(signal.SIGSTOP))
    wait_until(lambda: status_field(process.pid, "State") == "T", "the program to stop")
    process.send_signal(signal.SIGCONT)
    assert_unharmed(process)


@pytest.mark.parametrize("scenario", ["state", "malloc", "idle"])
def test_the_target_outlives_a_killed_injector(runner, host, inject, scenario):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the injector would have the only CPU until it is done")
    chance, killed = random.Random(1), 0
    for _ in range(10):
        process = start_ready(runner, host, scenario)
        for _ in range(3):
            outcome = inject(process.pid, "kill-after", chance.randrange(500), expect=None)
            killed += outcome.status == "ECHILD"
        inject(process.pid)
        assert_unharmed(process)
        if killed >= 6:
            break
    assert killed


@cpu.only_on("aarch64")  # Elsewhere each death uses up some of the room for trampolines.
@pytest.mark.parametrize("scenario", ["state", "idle"])
def test_the_target_outlives_a_death_at_each_step(runner, host, inject, scenario):
    process = start_ready(runner, host, scenario)
    step = 1
    while (status := inject(process.pid, "kill-at", step, expect=None).status) == "ECHILD":
        step += 1
    assert status == "ok" and step > 15
    inject(process.pid)
    assert_unharmed(process)


@cpu.only_on("aarch64")
def test_a_sleep_goes_on_after_a_death_at_each_step(runner, host, inject):
    restart_syscall = "128"
    process = start_ready(runner, host, "sleep")
    wait_until_asleep(process.pid)
    inject(process.pid)
    step = 1
    while (status := inject(process.pid, "kill-at", step, expect=None).status) == "ECHILD":
        wait_until(lambda: proc_text(process.pid, "syscall").split()[0] == restart_syscall,
                   "the sleep to be resumed")
        step += 1
    assert status == "ok" and step > 15
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "ready\n"
    assert_unharmed(process)


def test_the_work_is_finished_when_its_caller_is_killed(runner, host, injector, guest):
    process = start_ready(runner, host, "wait", "epoll_wait")  # Not borrowed at once.
    caller = runner.start(injector, process.pid, guest, "visit", 0)
    wait_until(lambda: proc_text(caller.pid, f"task/{caller.pid}/children")
               or "libguest" in proc_text(process.pid, "maps"), "the child")
    caller.kill()
    wait_until(lambda: "libguest" in proc_text(process.pid, "maps"), "the library")
    assert float(process.stdout.readline()) >= 1


def test_injections_take_turns(runner, host, injector, guest):
    wrapper, pid = start_contained(runner, guest.parent, host, "malloc", "threads")
    callers = [runner.start(injector, pid, guest, "visit", 0) for _ in range(4)]
    assert sorted(json.loads(finish(each).stdout)["value"] for each in callers) == [0, 1, 2, 3]
    assert_unharmed(wrapper, pid)


def test_redis_under_load(runner, inject):
    server, address = start_redis(runner)
    load = runner.start(need("redis-benchmark"), *address, "-l", "-q", "-t", "set,get")
    assert [inject(server.pid).value for _ in range(10)] == list(range(40, 50))
    assert load.poll() is None
    assert runner.run(need("redis-cli"), *address, "ping").stdout == "PONG\n"


def test_into_a_container_that_cannot_see_the_library(runner, host, guest, inject, build):
    wrapper, pid = start_contained(runner.as_user(), guest.parent.parent, host, "idle")
    descriptors = footprint(pid)["descriptors"]
    other = build("inject_guest.c", "-shared", "-fPIC", "-lm", name="libother.so")
    values = [inject(pid, library=library, by=by).value
              for by in (runner.as_user(), runner) for library in (guest, other)]
    assert values == [40, 40, 41, 41]
    assert "/memfd:libguest.so" in proc_text(pid, "maps")
    assert footprint(pid)["descriptors"] == descriptors
    assert_unharmed(wrapper, pid)


def test_a_library_that_the_target_may_not_read(runner, host, guest, inject, workdir):
    need_root()
    private = workdir / guest.name
    shutil.copy(guest, private)
    private.chmod(0o600)
    process = start_ready(runner.as_user(), host, "state")
    assert inject(process.pid, library=private).value == 40
    assert_unharmed(process)


def test_a_replaced_libc(runner, host, inject, workdir):
    libc = workdir / "libc.so.6"
    shutil.copy(runner.run("gcc", "-print-file-name=libc.so.6").stdout.strip(), libc)
    user = runner.as_user()
    process = start_ready(user, host, "idle", env={"LD_LIBRARY_PATH": str(workdir)})
    libc.unlink()
    libc.write_text("not a library")
    assert "libc.so.6 (deleted)" in proc_text(process.pid, "maps")
    assert inject(process.pid, by=user).value == 40
    assert_unharmed(process)


def test_a_filter_that_we_share(runner, host, inject):
    confined = runner.as_user().refusing("perf_event_open")
    process = start_ready(confined, host, "idle")
    assert inject(process.pid, by=confined).value == 40


def test_a_filter_that_root_can_see_to_be_harmless(runner, host, inject):
    need_root()
    if status_field("self", "Seccomp") != "0":
        pytest.skip("filters cannot be read from under one")
    process = start_ready(runner.as_user(), host, "seccomp", "errno")
    assert "seccomp" in inject(process.pid, by=runner.as_user(), expect="EOPNOTSUPP").message
    assert inject(process.pid).value == 40
    assert_unharmed(process)


def assert_refused(inject, process, status, cause, **how):
    wait_until_asleep(process.pid)
    before = footprint(process.pid)
    assert cause in inject(process.pid, expect=status, **how).message
    assert footprint(process.pid) == before
    assert_unharmed(process)


@pytest.mark.parametrize("compiler, flag, cause", [
    ("gcc", "-static", "statically linked"), ("gcc", "-static-pie", "statically linked"),
    ("gcc", "-m32", "32-bit"), ("musl-gcc", "-O2", "musl"),
    ("gcc", "-fsanitize=address", "sanitizer"), ("clang", "-fsanitize=address", "sanitizer"),
])
def test_refuses_other_kinds_of_program(runner, build, inject, compiler, flag, cause):
    process = start_ready(runner, build("ready.c", flag, compiler=compiler))
    assert_refused(inject, process, "EOPNOTSUPP", cause)


def test_refuses_a_go_program_that_uses_libc(runner, build, inject):
    # What cgo exports from every program is how one is recognised.
    flags = ("-Wl,--defsym=_cgo_topofstack=main", "-rdynamic")
    process = start_ready(runner, build("ready.c", *flags))
    assert_refused(inject, process, "EOPNOTSUPP", "Go program")


@pytest.mark.parametrize("scenario, status, cause", [
    ("seccomp kill", "EOPNOTSUPP", "seccomp"), ("handler", "ETIMEDOUT", "signal handlers"),
    ("loader", "ETIMEDOUT", "loader's lock"),
])
def test_refuses_when_it_is_not_safe(runner, host, inject, scenario, status, cause):
    assert_refused(inject, start_ready(runner, host, *scenario.split()), status, cause)


def test_refuses_a_stopped_process(runner, host, inject):
    process = start_ready(runner, host, "idle")
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_field(process.pid, "State") == "T", "the program to stop")
    assert "kill -CONT" in inject(process.pid, expect="EBUSY").message
    assert status_field(process.pid, "State") == "T"
    process.send_signal(signal.SIGCONT)
    assert_unharmed(process)


def test_refuses_a_traced_process(runner, host, inject):
    tracer = start_ready(runner, need("strace"), "-o", os.devnull, host, "idle")
    pid = int(proc_text(tracer.pid, f"task/{tracer.pid}/children"))
    assert f"traced by process {tracer.pid}" in inject(pid, expect="EBUSY").message
    assert_unharmed(tracer, pid)


def test_refuses_another_users_process(runner, host, inject):
    need_root()
    assert_refused(inject, start_ready(runner, host, "idle"), "EPERM", "root", by=runner.as_user())


def test_refuses_a_zombie(runner, inject):
    process = runner.start("true")
    wait_until(lambda: status_field(process.pid, "State") == "Z", "the program to end")
    assert "has ended" in inject(process.pid, expect="ESRCH").message


def test_a_copy_of_the_library_never_exceeds_the_file_size_limit(runner, host, guest, inject):
    wrapper, pid = start_contained(runner, guest.parent, host, "idle")
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, 1000))
    assert "file size" in inject(pid, expect="EOPNOTSUPP").message
    assert_unharmed(wrapper, pid)


def test_a_bad_library_is_reported(runner, host, inject, workdir):
    process = start_ready(runner, host, "state")
    text = workdir / "text.so"
    text.write_text("not a library\n" * 100)
    assert "No such file" in inject(process.pid, library="absent.so", expect="ELIBACC").message
    assert "invalid ELF header" in inject(process.pid, library=text, expect="ELIBACC").message
    for _ in ("loaded now", "loaded before"):
        assert "absent" in inject(process.pid, function="absent", expect="ELIBACC").message
    assert_unharmed(process)
