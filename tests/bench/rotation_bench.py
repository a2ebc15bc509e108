"""What leaving ringside on costs a loaded redis-server, and how soon a day of its files answers."""

import signal
import time
import types

from bench import Row, finish_with_cpu_seconds, in_turn, program, stall_seconds
from support import need, wait_until
from support.processes import cpu_seconds, finish
from support.rotation import Folder
from support.targets import proc_text

HZ = 99
SETTLE, WATCH = 30, 30  # seconds; by then most addresses have been unwound and named before
FULL_RATE = ("--max-overhead", "none")  # The stall is counted at HZ.
MIDNIGHT = 1_700_006_400


def cost_of_recording(folder, launched):
    runner = folder.ringside.runner
    socket = runner.folder / f"{folder.path.name}.socket"
    redis = [need("redis-server"), "--port", 0, "--unixsocket", socket, "--save", "", "--logfile",
             "redis.log"]
    options = ["--dir", folder.path, f"--rotate={WATCH}s", "--keep-size=100M", *FULL_RATE]
    if launched:
        collector = folder.ringside.start("record", *options, "--", *redis)
        wait_until(socket.exists, "redis to listen")
        pid = int(proc_text(collector.pid, f"task/{collector.pid}/children"))
    else:
        pid = runner.start(*redis).pid
        wait_until(socket.exists, "redis to listen")
        collector = folder.ringside.start("attach", pid, *options)
    server = types.SimpleNamespace(pid=pid)
    load = runner.start(need("redis-benchmark"), "-s", socket, "-l", "--csv", "-n", 1_000_000,
                        "-P", 16, "-r", 100_000, "-t", "set,get,zadd")
    time.sleep(SETTLE)
    before = cpu_seconds(collector), cpu_seconds(server)
    time.sleep(WATCH)
    cost, served = cpu_seconds(collector) - before[0], cpu_seconds(server) - before[1]
    load.kill()
    collector.send_signal(signal.SIGTERM)
    finish(collector)
    assert "lowest rate" not in folder.ringside.run("info", folder.path).stdout.lower()
    return cost / served, served / WATCH


def question(ringside, source):
    day = ringside.runner.folder / "day"
    day.mkdir()
    ringside.runner.run(program("day"), source, day, MIDNIGHT)

    def asking(*arguments):
        def ask():
            start = time.monotonic()
            cpu = finish_with_cpu_seconds(ringside.start("top", *arguments, env={"TZ": "UTC"}))
            return {"ms": 1000 * (time.monotonic() - start), "cpu": 1000 * cpu}

        return ask

    five = sorted(day.iterdir())[14 * 60 + 5:][:5]
    times = in_turn(15, {"day": asking(day, "--from=14:05:30", "--to=14:10:30"),
                         "five": asking(*five)})
    yield Row("five minutes out of a day of 1,440 files", times["day"]["ms"], "ms",
              "five files by name", times["five"]["ms"], at_most=100)
    yield Row("  its CPU time", times["day"]["cpu"], "ms")
    yield Row("  the day on disk", sum(path.stat().st_size for path in day.iterdir()) / 1e6, "MB")


def rows(ringside):
    # A launched program has a second timer for the kernel's time, which is counted as if it cost
    # as much as the first.
    ways = {"launched": (2, ()), "attached": (1, ("--engine", "kernel"))}
    for way, (timers, options) in ways.items():
        folder = Folder(ringside, ringside.runner.folder / way)
        stall = timers * HZ * stall_seconds(ringside.runner, ringside.path, "record", "--hz", 5000,
                                            *options, "--")
        collector, busy = cost_of_recording(folder, way == "launched")
        yield Row(f"rotation's rates on redis-server, {way}", 100 * (stall + collector), "%",
                  at_most=0.5)
        yield Row("  of that, stall", 100 * stall, "%")
        yield Row("  of that, collector", 100 * collector, "%")
        # Most of the collector's cost is by the second, so a server short of a core pays more.
        yield Row("  the same, of one core", 100 * collector * busy, "%")
        yield Row("  the server's share of a core", 100 * busy, "%")
    yield from question(ringside, folder.finished()[0])
