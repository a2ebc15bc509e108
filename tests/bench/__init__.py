"""What the benchmarks share. A benchmark is a file NAME_bench.py whose rows(ringside) yields Rows.

Only figures of one run are compared, and rivals take turns, because machines drift.
"""

import dataclasses
import os
import re
import statistics

from support import BUILD, need
from support.processes import cpu_seconds, finish
from support.truth import figures


@dataclasses.dataclass
class Row:
    what: str
    figure: float
    unit: str
    peer: str = ""
    peer_figure: float = None
    at_most: float = None
    ratio_at_most: float = None

    @property
    def ratio(self):
        return self.figure / self.peer_figure if self.peer_figure else None

    @property
    def met(self):
        """None when there is no target."""
        if self.ratio_at_most is not None:
            return self.figure <= self.ratio_at_most * self.peer_figure
        return None if self.at_most is None else self.figure <= self.at_most


def program(name):
    return BUILD / "tests" / "bench" / name


def in_turn(rounds, rivals):
    """Calls each rival once a round. Each returns a dict of figures; gives their medians."""
    runs = [{name: rival() for name, rival in rivals.items()} for _ in range(rounds)]
    return {name: {key: statistics.median(run[name][key] for run in runs) for key in runs[0][name]}
            for name in rivals}


def finish_with_cpu_seconds(process):
    """For a process that prints little: nothing reads its output before it has ended."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = cpu_seconds(process)
    finish(process)
    return seconds


def stall_seconds(runner, *profiler):
    """For one interrupt. At 5 kHz the gaps that samples cause far outnumber all others."""
    return figures(runner.run(*profiler, program("stall_x86_64"), 1000).stdout)["median"] / 1e9


def perf_record(hz, output, stack_bytes=8192):
    """The words before a command. Perf's default buffer would hold only eight large stacks."""
    return [need("perf"), "record", "--event=cpu-clock", f"--freq={hz}", "--mmap-pages=4M",
            f"--call-graph=dwarf,{stack_bytes}", "--no-buildid", "--no-buildid-cache",
            "--no-bpf-event", f"--output={output}", "--"]


def perf_samples(runner, path):
    statistics_text = runner.run(need("perf"), "report", "--stats", f"--input={path}").stdout
    return int(re.search(r"SAMPLE events: +(\d+)", statistics_text)[1])
