"""All the CPU time that one profile costs: the target's stall, the recorder, and the first report.

Both sample CPU time alone, at the same rate. perf copies the least stack that leaves its stacks as
whole as ringside's, or else the most that it can. It is spared inlined calls, which ringside names:
with them its report on g++ takes minutes.
"""

import re
import subprocess
import time

from bench import Row, finish_with_cpu_seconds, in_turn, perf_record, perf_samples, stall_seconds
from support import FULL_RATE, PROGRAMS, need, wait_until

HZ = 997
KERNEL_TIMER_HZ = 242  # ringside's second timer, counted as if it cost as much as a sample
ROUNDS = 3
REDIS_SECONDS = 10
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ROOTS = re.compile(r"__libc_start_|start_thread|clone|_dl_start|_dl_init")


def redis(runner, profiler):
    socket = runner.folder / "redis.socket"
    recorder = runner.start(*profiler, need("redis-server"), "--port", 0, "--unixsocket", socket,
                            "--save", "", **QUIET)
    wait_until(socket.exists, "redis to listen")
    load = runner.start(need("redis-benchmark"), "-s", socket, "-l", "-n", 200_000, "-P", 16,
                        "-r", 100_000, "-t", "set,get,zadd", **QUIET)
    time.sleep(REDIS_SECONDS)
    load.kill()
    runner.run(need("redis-cli"), "-s", socket, "shutdown", "nosave")
    return recorder


def sqlite3(runner, profiler):
    script = f".read {PROGRAMS / 'workload.sql'}"
    return runner.start(*profiler, need("sqlite3"), ":memory:",
                        *[script, ".open :memory:"] * 5, **QUIET)


def compiler(runner, profiler):
    return runner.start(*profiler, need("g++"), "-O2", "-c", PROGRAMS / "templates.cc", **QUIET)


def whole_share(runner, path):
    text = runner.run("perf", "script", "--no-inline", "--fields=ip,sym", "--max-stack=4096",
                      f"--input={path}").stdout
    stacks = text.strip().split("\n\n")
    return sum(bool(ROOTS.search(stack)) for stack in stacks) / len(stacks)


def compare(ringside, name, workload, our_stall):
    runner = ringside.runner
    data = runner.folder / "perf.data"

    def ours():
        path = ringside.new_profile_path()
        recorder = workload(runner, [ringside.path, "record", "-o", path, "--mode=cpu", *FULL_RATE,
                                     "--"])
        started = time.monotonic()
        # Its summary is a first report.
        recording = finish_with_cpu_seconds(recorder)
        waited = time.monotonic() - started
        profile = ringside.read(path)
        stall = our_stall * profile.stacks().total() / 1e9 * (HZ + KERNEL_TIMER_HZ)
        return {"stall": stall, "tools": recording, "all": stall + recording, "waited": waited,
                "whole": 1 - profile.info["truncated"] / profile.info["samples"]}

    def record_with_perf(size):
        data.unlink(missing_ok=True)
        return finish_with_cpu_seconds(workload(runner, perf_record(HZ, data, size)))

    wanted = ours()["whole"] - 0.02
    for size in (8192, 16384, 65528):
        record_with_perf(size)
        if (whole := whole_share(runner, data)) >= wanted:
            break
    perfs_stall = stall_seconds(runner, *perf_record(5000, "/dev/null", size))

    def perfs():
        tools = record_with_perf(size) + finish_with_cpu_seconds(
            runner.start("perf", "report", "--stdio", "--no-inline", "--max-stack=4096",
                         f"--input={data}", **QUIET))
        stall = perfs_stall * perf_samples(runner, data)
        return {"stall": stall, "tools": tools, "all": stall + tools, "whole": whole}

    costs = in_turn(ROUNDS, {"ours": ours, "perf": perfs})

    def row(what, figure, scale=1000, unit="ms", **target):
        return Row(what, scale * costs["ours"][figure], unit, f"perf, {-(-size // 1024)} KB stacks",
                   scale * costs["perf"][figure], **target)

    yield row(f"all that profiling costs, {name}", "all", ratio_at_most=1 / 10)
    yield row("  of that, stall", "stall")
    yield row("  of that, recording and first report", "tools")
    yield row("  whole stacks", "whole", 100, "%")
    if workload is redis:
        yield Row("  from the server's end to the summary", 1000 * costs["ours"]["waited"], "ms",
                  at_most=100)


def rows(ringside):
    stall = stall_seconds(ringside.runner, ringside.path, "record", "--hz", 5000, "--")
    for name, workload in {"redis-server": redis, "sqlite3": sqlite3, "g++": compiler}.items():
        yield from compare(ringside, name, workload, stall)
