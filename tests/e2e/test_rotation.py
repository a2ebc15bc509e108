"""Rotating recordings: what the files add up to, the signals, and --max-overhead."""

import os
import signal
import subprocess
import time

import pytest

from support import noisy, wait_until
from support.processes import cpu_seconds, finish
from support.rotation import FOREVER, NAME, Folder, start_of
from support.truth import figures, wait_for_ready

SETTINGS = {
    "agent": ((), ""),
    "timer": (("perf_event_open",), ""),
    "kernel": ((), "--engine kernel"),
}


@pytest.fixture(params=SETTINGS)
def setting(request, ringside):
    """A plain user's folder, and the options, for each way of sampling."""
    refused, options = SETTINGS[request.param]
    return Folder(ringside.as_user().refusing(*refused)), options


def test_files_add_up_to_the_programs_own_account(setting, steady):
    folder, options = setting
    truth = folder.record(f"--rotate 1s {options}", steady, 1500, 2, "churn")
    each = [folder.ringside.read(path).stacks().total() for path in folder.finished()]
    assert len(each) >= 2 and not folder.open()
    assert sum(each) == folder.read().stacks().total()
    assert sum(each) == pytest.approx(truth["total"], rel=0.02)


def test_periods_follow_each_other_and_say_so_in_their_names(folder, steady):
    folder.record("--rotate 100ms --metadata service=shop", steady, 500,
                  env={"TZ": "Asia/Kathmandu"})
    assert all(NAME.fullmatch(path.name) for path in folder.path.iterdir())
    infos = [folder.ringside.read(path).info for path in folder.finished()]
    assert len(infos) >= 3
    for path, info in zip(folder.finished(), infos):
        assert start_of(path).timestamp() == pytest.approx(info["start"] / 1e9, abs=0.0011)
        assert info["metadata"] == {"service": "shop"} and info["engine"] == "agent"
    for earlier, later in zip(infos, infos[1:]):
        assert later["start"] == pytest.approx(earlier["end"], abs=20e6)


def test_each_file_holds_its_own_wall_time(folder, steady):
    """The main thread sleeps through every boundary, and the other one never does."""
    service = folder.start("--rotate 300ms", steady, FOREVER)
    folder.await_finished(5)
    service.stop()
    for path in folder.finished()[1:4]:
        profile = folder.ringside.read(path)
        length = profile.info["end"] - profile.info["start"]
        asleep = profile.stacks("wall", f"thread id={service.pid}").total()
        assert asleep == pytest.approx(length, abs=25e6)
        assert profile.stacks("wall").total() == pytest.approx(2 * length, abs=80e6)


def test_defaults(folder, steady):
    truth = folder.record("--rotate 1h --mode cpu --engine kernel", steady, 1000)
    assert folder.read().info["samples"] == pytest.approx(99 * truth["total"] / 1e9, rel=0.25)


def test_attached(folder, runner, steady):
    target = runner.start(steady, 1200, 2, stdin=subprocess.PIPE)
    wait_for_ready(target)
    collector = folder.ringside.start("attach", target.pid, "--dir", folder.path, "--rotate=200ms")
    wait_until(folder.finished, "the first file")
    truth = figures(finish(target, input="\n").stdout)
    assert "files written" in finish(collector).stderr
    assert folder.read().stacks().total() == pytest.approx(truth["total"], rel=0.02)


def test_sigusr1_rotates_and_sigterm_finishes(folder, steady):
    service = folder.start("--rotate 1h", steady, FOREVER)
    for count in (1, 2):
        service.signal(signal.SIGUSR1)  # It would kill the program.
        wait_until(lambda: len(folder.finished()) == count, "a rotation")
    service.stop()
    assert len(folder.finished()) == 3 == len(list(folder.path.iterdir()))


def test_sigusr2_resumes_and_pauses(setting, steady):
    folder, options = setting
    service = folder.start(f"--rotate 1h --start-paused --hz 997 --max-overhead none {options}",
                           steady, FOREVER)
    used = []
    for count in (1, 2):
        time.sleep(0.6)
        assert len(list(folder.path.iterdir())) == count - 1
        before = cpu_seconds(service)
        service.signal(signal.SIGUSR2)
        wait_until(lambda: cpu_seconds(service) > before + 0.5, "some work")
        service.signal(signal.SIGUSR2)
        wait_until(lambda: len(folder.finished()) == count, "the pause")
        used.append(cpu_seconds(service) - before)
    service.stop()
    assert len(folder.finished()) == 2
    for path, seconds in zip(folder.finished(), used):
        stacks = folder.ringside.read(path).stacks()
        assert 0.4 < stacks.total() / 1e9 < seconds + 0.02
        assert stacks.through("work").total() > 0.6 * stacks.total()


def test_a_pause_stops_the_samples_from_being_taken(folder, steady):
    """At this rate, taking them and throwing them away would keep the collector busy."""
    service = folder.start("--rotate 1h --start-paused --hz 20k --max-overhead none",
                           steady, FOREVER)

    def cost_of_some_work():
        before, cost = cpu_seconds(service), cpu_seconds(service.process)
        wait_until(lambda: cpu_seconds(service) > before + 0.5, "some work")
        return cpu_seconds(service.process) - cost

    cost_of_some_work()
    paused = cost_of_some_work()
    service.signal(signal.SIGUSR2)
    with noisy():
        assert paused < cost_of_some_work() / 4


def test_max_overhead_lowers_the_rate_and_weights_stay_right(setting, steady, request):
    folder, options = setting
    timer = "timer" in request.node.name
    # At a timer's rate it takes seconds to use up what is allowed for one-off costs.
    rate, limit, duration = (250, 0.001, 8000) if timer else (10000, 0.02, 2000)
    truth = folder.record(f"--rotate 1s --hz {rate} --max-overhead {limit:.1%} {options}",
                          steady, duration, 2)
    profile = folder.read()
    stacks = profile.stacks()
    assert "Rates were lowered" in folder.ringside.run("info", folder.path).stdout
    assert profile.info["samples"] < 0.6 * rate * truth["total"] / 1e9
    allowed = limit * max(truth["total"], truth["elapsed"]) / 1e9
    assert profile.info["samples"] * 12e-6 < allowed + 0.1  # the time that it takes to react
    assert stacks.total() == pytest.approx(truth["total"], rel=0.1)
    assert stacks.through("work").total() == pytest.approx(truth["total"], rel=0.25)
    if not timer:  # That is left with too few samples to tell.
        # A thread's [unsampled] time is under `work` too, and belongs to neither.
        heavy, light = (stacks.through(name).total() for name in ("heavy", "light"))
        assert heavy / (heavy + light) == pytest.approx(
            truth["heavy"] / (truth["heavy"] + truth["light"]), abs=0.08)
        with noisy():
            assert heavy + light > 0.85 * truth["total"]


def test_max_overhead_counts_what_thread_switches_cost(ringside, build):
    """The samples alone cost a fraction of this limit."""
    profile = ringside.record(build("ping_pong.c"), 1, options=[
        "--mode", "cpu", "--engine", "kernel", "--hz", 499, "--max-overhead", "3%"])
    with noisy():
        assert "Rates were lowered" in ringside.run("info", profile.path).stdout
    assert profile.stacks().total() == pytest.approx(figures(profile.stdout)["total"], rel=0.1)


def test_frequent_switches_lower_the_default_rate_and_shares_stay_right(ringside, build):
    profile = ringside.record(build("ping_pong.c"), 3)
    truth, stacks = figures(profile.stdout), profile.stacks()
    assert stacks.total() == pytest.approx(truth["total"], rel=0.03)
    with noisy():
        assert "threads switched so often" in ringside.run("info", profile.path).stdout
        assert stacks.through("pong").total() / stacks.total() == pytest.approx(
            1 - truth["ping"] / truth["total"], abs=0.12)


def test_the_rate_comes_back(folder, steady):
    service = folder.start("--rotate 500ms --hz 10k --mode cpu --max-overhead 1%",
                           steady, FOREVER, 2)

    def latest_is_lowered():
        return folder.finished() and "lowest rate" in folder.ringside.run(
            "info", folder.finished()[-1]).stdout.lower()

    wait_until(latest_is_lowered, "a lower rate")
    os.kill(service.pid, signal.SIGSTOP)
    wait_until(lambda: not latest_is_lowered(), "the full rate")
    os.kill(service.pid, signal.SIGCONT)
    service.stop()


@pytest.mark.parametrize("options, cure", [
    ("--dir d", "add --rotate"),
    ("--rotate 1m", "add --dir"),
    ("--keep-files 3", "add --dir DIR --rotate"),
    ("--start-paused", "add --dir DIR --rotate"),
    ("--dir d --rotate 1m -o x.pb.zst", "one or the other"),
    ("--dir d --rotate 0", "10ms or more"),
    ("--dir d --rotate 1m --keep-files 0", "1 or more"),
    ("--dir d --rotate 1m --keep-size 100", "16K or more"),
    ("--dir d --rotate 1m --keep-age 0", "more than 0"),
    ("--dir /dev/null/d --rotate 1m", "choose another with --dir"),
    ("--max-overhead 0", "'none'"),
])
def test_wrong_options_name_the_cure(ringside, workdir, options, cure):
    done = ringside.run("record", *options.split(), "--", "touch", "ran", status=125)
    assert cure in done.stderr and not list(workdir.iterdir())
