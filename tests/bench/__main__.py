"""Runs the benchmarks that are named, or all but the slow ones, and prints one table."""

import importlib
import os
import pathlib
import platform
import sys
import tempfile
import traceback

import pytest

from support import BUILD
from support.isolation import isolate
from support.processes import Runner
from support.programs import Builder
from support.ringside import Ringside

NAMES = sorted(path.name.removesuffix("_bench.py")
               for path in pathlib.Path(__file__).parent.glob("*_bench.py"))
SLOW = ["reading", "scale", "week"]  # Each needs minutes.
HEADINGS = ("", "ringside", "beside", "", "ratio", "target", "")
ALIGNMENTS = "<><>><<"


def amount(figure, unit):
    if figure is None:
        return ""
    return f"{figure:{',.0f' if abs(figure) >= 100 else '.3g'}} {unit}".strip()


def cells(row):
    target = ""
    if row.ratio_at_most is not None:
        target = f"ratio <= {row.ratio_at_most:g}"
    elif row.at_most is not None:
        target = f"<= {amount(row.at_most, row.unit)}"
    return (row.what, amount(row.figure, row.unit), row.peer, amount(row.peer_figure, row.unit),
            amount(row.ratio, ""), target, {True: "met", False: "MISSED", None: ""}[row.met])


def print_table(rows):
    lines = [HEADINGS, *map(cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        columns = zip(line, ALIGNMENTS, widths)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip())


def run(name):
    with tempfile.TemporaryDirectory(prefix="ringside-bench-") as folder:
        runner = Runner(pathlib.Path(folder), Builder(pathlib.Path(folder)))
        try:
            benchmark = importlib.import_module(f"bench.{name}_bench")
            return list(benchmark.rows(Ringside(BUILD / "ringside", runner)))
        finally:
            runner.end_all()


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark named {', '.join(unknown)}; there are: {' '.join(NAMES)}")
    isolate()
    machine = (f"Linux {platform.release()}, {len(os.sched_getaffinity(0))} cores, "
               f"load {os.getloadavg()[0]:.1f} at the start")
    rows, broken = [], []
    for name in names or [name for name in NAMES if name not in SLOW]:
        print(f"measuring {name}...", file=sys.stderr)
        try:
            rows += run(name)
        except (Exception, pytest.skip.Exception):
            traceback.print_exc()
            broken.append(name)
    print(f"\n{machine}\n")
    print_table(rows)
    if not names:
        print(f"\nSlow, so left out: make bench BENCH='{' '.join(SLOW)}'")
    if broken:
        sys.exit(f"\ncould not be measured: {' '.join(broken)}")
    sys.exit(any(row.met is False for row in rows))


main(sys.argv[1:])
