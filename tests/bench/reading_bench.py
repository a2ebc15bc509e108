"""Storing samples, and reading profiles beside `go tool pprof`."""

import os
import time

from bench import Row, in_turn, program
from support import need


def made_up(runner, name, stacks, samples, seed=1, frames=0):
    """Writes NAME.pb.zst and gives the CPU nanoseconds that took."""
    return int(runner.run(program("made_up_recording"), name, seed, stacks, samples, frames).stdout)


def cost(runner, *command, **how):
    """A child of Python's would start out with Python's peak memory, so `time` stands between."""
    start = time.monotonic()
    with open(os.devnull, "w") as nowhere:
        process = runner.start(need("time"), "--output=peak", "--format=%M", *command,
                               stdout=nowhere, stderr=nowhere, **how)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return {"s": time.monotonic() - start, "CPU s": usage.ru_utime + usage.ru_stime,
            "MB": int((runner.folder / "peak").read_text()) * 1024 / 1e6}


def beside_pprof(what, ringside, ours, theirs):
    runner = ringside.runner
    costs = in_turn(1, {  # pprof takes long, and the margin is wide.
        "ours": lambda: cost(runner, ringside.path, *ours),
        "theirs": lambda: cost(runner, need("go"), "tool", "pprof", "-symbolize=none", *theirs),
    })
    for name, unit, ratio in ("time", "s", 0.2), ("memory", "MB", 0.5):
        yield Row(f"{what}, {name}", costs["ours"][unit], unit, "go tool pprof",
                  costs["theirs"][unit], ratio_at_most=ratio)


def rows(ringside):
    runner = ringside.runner
    few, many = (made_up(runner, n, 1000, n, frames=10) for n in (10**6, 3 * 10**6))
    small, large = ((runner.folder / f"{n}.pb.zst").stat().st_size for n in (10**6, 3 * 10**6))
    yield Row("storing an extra made-up sample, CPU", (many - few) / 2e6, "ns", at_most=200)
    yield Row("storing an extra made-up sample, file", (large - small) / 2e6, "B", at_most=4)

    made_up(runner, "large", 100_000, 10**6)
    ringside.run("convert", "large.pb.zst", "-o", "large.pb.gz")
    tops = in_turn(5, {name: lambda name=name: cost(runner, ringside.path, "top", f"large.{name}")
                       for name in ("pb.zst", "pb.gz")})
    for name, figures in tops.items():
        yield Row(f"top of a million samples in a .{name}", figures["s"], "s", at_most=0.3)
    yield from beside_pprof("top of 100,000 stacks", ringside, ["top", "large.pb.gz"],
                            ["-top", "large.pb.gz"])

    parts = [f"{seed}.pb.gz" for seed in range(1000)]
    for seed, part in enumerate(parts):
        made_up(runner, "part", 2000, 1000, seed)
        ringside.run("convert", "part.pb.zst", "-o", part)
    yield from beside_pprof("merging 1,000 files", ringside, ["convert", *parts, "-o", "all.pb.gz"],
                            ["-proto", "-output=all.pb.gz", *parts])
