"""Whether the collector keeps up with 10 kHz while the program keeps every core busy."""

import os

from bench import Row, perf_record, perf_samples, program

HZ = 10000
SECONDS = 4


def rows(ringside):
    cores = len(os.sched_getaffinity(0))
    command = [program("busy"), SECONDS * 1000, cores]
    due = HZ * SECONDS * cores

    info = ringside.record(*command, options=["--mode=cpu", "--hz", HZ]).info
    ringside.runner.run(*perf_record(HZ, "perf.data"), *command)
    yield Row("samples lost, 10 kHz on every core", info["lost"], "", at_most=0)
    yield Row("  taken, of those due", 100 * info["samples"] / due, "%",
              "perf, 8 KB stacks", 100 * perf_samples(ringside.runner, "perf.data") / due)
