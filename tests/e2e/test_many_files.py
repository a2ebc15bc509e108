"""Reports on a folder, whose files several threads read."""

import json
import os
import time

import pytest

from support import on_one_core
from support.pprof import Writer
from support.processes import finish
from support.terminal import Terminal


def small(number):
    return Writer("cpu/nanoseconds", seconds=60, version=1).event(
        number % 60, f"main;work_{number % 17}", number + 1, part=f"part {number % 5}")


@pytest.mark.parametrize("words", ["top --json", "top --by part,time", "info",
                                   "convert --format speedscope -o -"])
def test_one_core_and_all_give_the_same_report_and_warnings(ringside, workdir, words):
    folder = workdir / "profiles"
    folder.mkdir()
    for number in range(200):
        content = bytes(small(number))
        (folder / f"{number:03}.pb").write_bytes(content[:30] if number % 50 == 7 else content)
    # It needs more memory than a thread that reads ahead may take.
    (folder / "100.pb").write_bytes(
        bytes(Writer("cpu/nanoseconds").sample("main", 5)) + b"\x32\x00" * 600_000)
    alone = ringside.under(*on_one_core())
    one, all_cores = (each.run(*words.split(), folder) for each in (alone, ringside))
    assert (one.stdout, one.stderr) == (all_cores.stdout, all_cores.stderr)
    assert [line.split("/")[-1][:6] for line in one.stderr.splitlines()] == [
        "007.pb", "057.pb", "107.pb", "157.pb"]


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_taken_away(ringside, workdir, on_terminal):
    os.mkfifo(workdir / "slow")
    with Terminal() as terminal:
        report = ringside.start("top", "--json", "slow", small(1).save(workdir / "quick.pb"),
                                **(terminal.popen_options(stdout=False) if on_terminal else {}))
        with open(workdir / "slow", "wb") as pipe:
            time.sleep(0.35)
            pipe.write(bytes(small(0)))
        screen = terminal.read_until_end(report)
    done = finish(report)
    assert json.loads(done.stdout)["total"] == 3
    assert screen == ("\rringside: reading file 2 of 2\x1b[K\r\x1b[K" if on_terminal else "")
    assert not done.stderr
