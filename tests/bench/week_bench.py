"""Reports on a week of one-minute files with a live heap, and the viewer on a day of them."""

import os
import signal

from bench import Row, in_turn, program
from bench.reading_bench import cost
from bench.rotation_bench import MIDNIGHT
from bench.viewer_bench import usable_after
from support import need, wait_until
from support.browser import Browser
from support.processes import finish

DAY = 24 * 60
HASTE = 6  # Ten seconds at six times rotation's rates stand for a minute.


def record_a_minute(ringside):
    socket = ringside.runner.folder / "redis.socket"
    recording = ringside.start(
        "record", "--mode=cpu,wall,alloc", f"--hz={99 * HASTE}", f"--wall-hz={19 * HASTE}",
        "-o", "minute.pb.zst", "--", need("redis-server"), "--port", 0, "--unixsocket", socket,
        "--save", "", "--logfile", "redis.log")
    wait_until(socket.exists, "redis to listen")
    ringside.runner.run("timeout", 60 / HASTE - 0.2, need("redis-benchmark"), "-s", socket, "-l",
                        "--csv", "-n", 1_000_000, "-P", 16, "-r", 100_000, "-t", "set,get,zadd",
                        status=124)
    recording.send_signal(signal.SIGTERM)
    finish(recording, None)


def make_folders(ringside):
    """The day has the first files of the week."""
    week, day = (ringside.runner.folder / name for name in ("week", "day"))
    week.mkdir()
    day.mkdir()
    record_a_minute(ringside)
    ringside.runner.run(program("day"), "minute.pb.zst", week, MIDNIGHT, 7 * DAY, HASTE,
                        timeout=600)
    for path in sorted(week.iterdir())[:DAY]:
        os.link(path, day / path.name)


def reports(ringside):
    runner = ringside.runner
    for command, most in [("info week", 3.1), ("top week", 4), ("tree week", 4), ("locks week", 4),
                          ("leaks week", 4), ("top week --by time", 4),
                          ("view week -o week.html", 4)]:
        week, day = (cost(runner, ringside.path, *command.replace("week", name).split())
                     for name in ("week", "day"))
        yield Row(command.split(" -o")[0], week["s"], "s", "its CPU time", week["CPU s"],
                  at_most=most)
        yield Row("  its memory", week["MB"], "MB", "for a day", day["MB"])


def pages(ringside):
    """A busy day has more events than a page's timeline holds, and half of one has not."""
    path = ringside.runner.folder / "page.html"
    with Browser() as browser:
        for name, selection in ("a day", []), ("half a day", ["--to=+12h"]):
            writing = cost(ringside.runner, ringside.path, "view", "day", *selection, "-o", path)
            opening = in_turn(3, {name: lambda: usable_after(browser, path)})[name]
            has_timeline = browser.evaluate("!document.querySelector('#timeline').hidden")
            yield Row(f"viewing {name}, {'with' if has_timeline else 'without'} its timeline",
                      writing["s"] + opening["ms"] / 1000, "s", "of that, in the browser",
                      opening["ms"] / 1000, at_most=3)
            yield Row("  its page", path.stat().st_size / 1e6, "MB")


def rows(ringside):
    make_folders(ringside)
    yield from reports(ringside)
    yield from pages(ringside)
