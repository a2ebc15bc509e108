"""Waiting time goes to whoever caused it, by the figures of programs that time their own waits."""

import json
import os
import pathlib
import re
import subprocess

import pytest

from support import cpu, need, need_root, noisy, on_one_core, wait_until
from support.blame import names_in, totals_by
from support.processes import finish
from support.ruby import RUBIES, ruby
from support.services import Attached, Cgroup, start_waiting, unique
from support.truth import figures, wait_for_ready

# What each thread of held_locks.cc wants, and the name of that lock.
LOCKS = {
    "plain": "plain", "recursive": "recursive", "checked": "checked", "adaptive": "adaptive",
    "robust": "robust", "inherit": "inheriting", "timed": "timed", "regained": "regained",
    "std": r"shop::cart\+0x28", "heap": "0x[0-9a-f]+", "shared": "0x[0-9a-f]+",
    "reader": "for_reader", "writer": "for_writer",
    "stdio": r"_IO_stdfile_1_lock|libc\.so\.6\+0x[0-9a-f]+",
    "flock": "file whole.lock", "posix": "file bytes.lock", "ofd": "file ofd.lock",
}


def record_while_ready(ringside, *command, options=()):
    """The recording ends half a second after the program is ready, and before the program does."""
    target = start_waiting(ringside.runner, *command)
    profile = ringside.attach(target.pid, ["--duration", "500ms", *options])
    finish(target)
    return profile


@pytest.mark.parametrize("way, how", [("record", "work"), ("attach", "sleep")])
def test_two_holders_are_blamed_as_they_keep_the_mutex(ringside, build, way, how):
    user, command = ringside.as_user(), (build("contention.c"), how, 30_000, 8)
    profile = user.record(*command) if way == "record" else user.attach_from_go(*command)
    blame, truth = profile.stacks("lock_blame", "lock=ledger"), figures(profile.stdout)
    waited = profile.stacks("wall", "lock=ledger")
    by_thread = totals_by(ringside, profile, "lock_blame", "thread name")
    assert not blame.through("stay_innocent") and ("innocent",) not in by_thread
    assert waited.share("need_ledger", "pthread_mutex_lock") == 1
    late = json.loads(ringside.run("locks", profile.path, "--json", "--from", "+1.4s").stdout)[
        "locks"][0]
    total = truth["keep_long"] + truth["keep_short"]
    with noisy():
        assert blame.total() == pytest.approx(waited.total(), rel=0.01)
        assert late["holders"]["total"] == pytest.approx(late["waiters"]["total"], rel=0.05)
        assert blame.total() == pytest.approx(total, rel=0.05)
        for name in "long", "short":
            assert by_thread[name,] / blame.total() == pytest.approx(
                truth[f"keep_{name}"] / total, abs=0.05)
            # A holder that works has no stack while other programs have its core.
            assert blame.share("hold", f"keep_{name}") == pytest.approx(
                truth[f"keep_{name}"] / total, abs=0.05 + blame.share("[unsampled]"))
        assert blame.share("[unsampled]") < (0.2 if how == "work" else 0.02)


def test_a_holder_that_waits_for_a_core_has_a_stack_from_inside_the_lock(ringside, runner, build):
    for _ in range(2):
        runner.start(*on_one_core(), "sh", "-c", "while :; do :; done")
    profile = ringside.record(*on_one_core(), build("contention.c"), "work", 3000, 25)
    held_back = profile.stacks("lock_blame", "lock=ledger", "state=runnable", "thread name=long")
    assert not held_back.through("stay_innocent")
    with noisy():
        assert held_back.total() > 0.2 * profile.stacks("lock_blame", "lock=ledger").total()
        assert held_back.share("keep_long") > 0.9


def test_holds_too_short_for_a_sample_are_not_blamed_on_the_code_around(ringside, build):
    profile = ringside.record(build("contention.c"), "work", 20, 1500)
    blame = profile.stacks("lock_blame", "lock=ledger")
    assert not blame.through("stay_innocent")
    with noisy():
        assert blame.share("after_release") < 0.25
        text = ringside.run("locks", profile.path, "--stacks-each", 0).stdout
        assert re.search(r"^  held, .*, by (long|short).*\n    \[unsampled\]\n", text, re.M)
        assert "\n[unsampled]: the holder is known" in text


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
@pytest.mark.covers("Native", "Holders")
def test_every_kind_of_lock_leads_to_its_holder(ringside, build, flags):
    profile = record_while_ready(ringside.as_user(), build("held_locks.cc", *flags))
    waits = totals_by(ringside, profile, "wall", "thread name", "lock")
    lock_of = {name: lock for name, lock in waits if lock}
    if flags:  # Nothing but its bytes tells glibc's mutex from another's in a static program.
        lock_of.pop("wants lookalike", None)
    assert set(lock_of) == {f"wants {kind}" for kind in (*LOCKS, "readers")}
    report = json.loads(ringside.run("locks", profile.path, "--json").stdout)
    locks = {lock["name"]: lock for lock in report["locks"]}
    holders = totals_by(ringside, profile, "lock_blame", "lock", "thread name", "thread id")
    for kind, pattern in LOCKS.items():
        name = lock_of[f"wants {kind}"]
        assert re.fullmatch(pattern, name)
        # A process is named by its first word.
        holder, = {thread for lock, thread, _ in holders if lock == name and thread}
        assert holder in (f"has {kind}", "has")
        assert "keep" in names_in(locks[name]["holders"]["stacks"][0])
        # On Arm only a register names a caller that came to a frameless function by a pointer.
        waiter = "[unknown]" if (cpu.NAME, kind) == ("aarch64", "flock") else "want"
        assert waiter in names_in(locks[name]["waiters"]["stacks"][0])
        assert locks[name]["holders"]["total"] == waits[f"wants {kind}", name]
    unknown, = locks["among_readers"]["holders"]["stacks"]
    assert names_in(unknown) == ["[unknown holder]"]
    assert report["total"] == profile.stacks("lock_blame").total()


def test_locks_in_words(ringside, build, workdir):
    profile = record_while_ready(ringside, build("held_locks.cc", "-s"))
    text = ringside.run("locks", profile.path, "-n", "0").stdout
    assert re.match(r"\S+ m?s of waiting for 18 locks over", text)
    assert re.search(r"^held_locks\+0x[0-9a-f]+: .*\n  held, .*\n(    .*\n)+  awaited, ",
                     text, re.M)
    assert re.search(r"^  held, .*, by has plain\n(    .*\n)+  awaited, .*, by wants plain$",
                     text, re.M)
    assert "\n[unknown holder]: " in text and "[unsampled]" not in text
    assert "8 more; -n 0 shows all" in ringside.run("locks", profile.path).stdout
    assert "ringside locks" in profile.stderr
    one = ringside.run("locks", profile.path, "--label", "lock=file ofd.lock").stdout
    assert "for 1 lock over" in one
    calm = ringside.record("sleep", "0.05")
    assert "No thread was seen waiting" in ringside.run("locks", calm.path).stdout
    assert "ringside locks" not in calm.stderr
    without = ringside.record("true", options=["--mode", "cpu"])
    assert "mode wall" in ringside.run("locks", without.path, status=2).stderr
    assert "leave out --type" in ringside.run("locks", calm.path, "-t", "cpu", status=2).stderr


def test_a_file_that_an_outsider_has_locked(ringside, runner):
    holder = runner.start(need("flock"), "job.lock", "sh", "-c", "echo ready; read line; true",
                          stdin=subprocess.PIPE)
    assert holder.stdout.readline() == "ready\n"
    waiter = runner.start("flock", "job.lock", "true")
    wait_until(lambda: re.search(rf"-> FLOCK .* {waiter.pid} ",
                                 pathlib.Path("/proc/locks").read_text()), "it to wait")
    profile = ringside.attach(waiter.pid, ["--duration", "700ms"])
    finish(holder)
    finish(waiter)
    assert profile.stacks("lock_blame", "lock=file job.lock", f"process id={holder.pid}").share(
        "[not recorded]") == 1


@pytest.mark.parametrize("version", RUBIES)
@pytest.mark.covers("Ruby", "Holders")
def test_the_gvl_is_blamed_on_the_ruby_that_holds_it(ringside, version):
    profile = ringside.record(ruby(version), "-e", """
        def hog(stop) = (1.upto(1000) { |i| i * i } while Time.now < stop)
        def suffer(stop) = (sleep 0.001 while Time.now < stop)
        stop = Time.now + 0.8
        [Thread.new { hog(stop) }, Thread.new { suffer(stop) }].each(&:join)""")
    blame, waited = (profile.stacks(kind, "lock=GVL") for kind in ("lock_blame", "wall"))
    with noisy():
        assert waited.total() == pytest.approx(
            profile.stacks("wall", "state=gvl").total(), rel=0.1)
        assert waited.through("Object#suffer").total() > 0.4e9
        assert blame.share("Object#hog") > 0.7


@pytest.mark.parametrize("way", ["record", "attach"])
def test_a_slow_producer_is_named(ringside, build, way):
    need_root()
    if os.stat("/proc/self/ns/pid").st_ino != 0xEFFFFFFC:
        pytest.skip("wakers need the host's PID namespace")
    mounts, options = pathlib.Path("/proc/mounts").read_text(), ["--mode", "wakers"]
    run = ringside.record if way == "record" else ringside.attach_from_go
    if "tracefs" not in pathlib.Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no tracepoints")
    profile = run(build("slow_producer.c"), options=options)
    assert pathlib.Path("/proc/mounts").read_text().count("tracefs") == mounts.count("tracefs")
    blame, truth = profile.stacks("wake_blame", "waiter=consumer"), figures(profile.stdout)
    assert not profile.stacks("wake_blame").through("stay_innocent")
    with noisy():
        for name in "signal_slowly", "fill_pipe", "send_reply", "wake_futex":
            assert blame.through("produce", name).total() == pytest.approx(truth[name], rel=0.2)
        assert blame.share("signal_quickly") < 0.08


def test_wakers_say_what_they_need(ringside):
    said = ringside.as_user().run("record", "--mode", "cpu,wakers", "--", "true", status=125).stderr
    assert "the mode wakers needs" in said and "run as root" in said
    plain = ringside.record("true")
    assert [each["name"] for each in plain.info["types"]] == ["cpu", "wall", "lock_blame"]
    assert "--mode wakers" in ringside.run("top", plain.path, "-t", "wake_blame", status=2).stderr


@pytest.fixture
def small_quota():
    """A new cgroup with a twentieth of a core, in whichever tree has the CPU controller."""
    need_root()
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    old = [pathlib.Path(each[1]) for each in mounts
           if each[2] == "cgroup" and "cpu" in each[3].split(",")]
    own = re.search(r":(?:.*,)?cpu(?:,.*)?:(/.*)", pathlib.Path("/proc/self/cgroup").read_text())
    group = (Cgroup(old[0], own[1]) if old else Cgroup.own()) / unique("ringside-test-")
    try:
        try:
            group.make()
            (group.folder / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text("5000")
        except OSError as failure:
            pytest.skip(f"cannot make a cgroup with a CPU quota: {failure}")
        yield group
    finally:
        group.remove()


def test_throttling_is_told_from_waiting_for_a_core(ringside, runner, small_quota):
    def throttled():
        stat = dict(map(str.split, (small_quota.folder / "cpu.stat").open()))
        return int(stat.get("throttled_time") or 1000 * int(stat["throttled_usec"]))

    spinning = ("sh", "-c", "echo ready $$; while :; do :; done")
    limited, free = small_quota.runner(runner).start(*spinning), runner.start(*spinning)
    wait_for_ready(limited)
    attached, before = Attached(ringside, limited.pid, free.pid), throttled()
    wait_until(lambda: throttled() - before > 1e9, "a second of throttling")
    truth, profile = throttled() - before, attached.stop()
    states = totals_by(ringside, profile, "wall", "state", labels=[f"process id={limited.pid}"])
    assert f"{small_quota.path} was throttled by its CPU quota of 0.05" in profile.stderr
    with noisy():
        assert states["throttled",] == pytest.approx(truth, rel=0.25)
        # Unless the tests themselves run under a quota.
        assert profile.stacks("wall", "state=throttled", f"process id={free.pid}").total() < 1e8
