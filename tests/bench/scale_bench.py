"""Every command that reads profiles, at a usual size and at ten times that, in four directions."""

import re

from bench import Row, program
from bench.reading_bench import cost
from support import need
from support.fleet import Receiver, aws

# Samples, stacks and threads in each file, and files. More stacks or threads need more samples.
DIRECTIONS = {
    "samples": ((30_000, 300, 8, 1), (300_000, 300, 8, 1)),
    "stacks": ((20_000, 5_000, 8, 1), (200_000, 50_000, 8, 1)),
    "threads": ((20_000, 300, 1_000, 1), (200_000, 300, 10_000, 1)),
    "files": ((200, 100, 8, 100), (200, 100, 8, 1_000)),
}
FORMATS = ["ringside", "pprof", "memprof", "svg", "firefox", "cpuprofile", "speedscope", "otlp",
           "folded", "llvm-sample", "gcc-afdo", "bolt"]
COMMANDS = [
    "top @", "top @ --stacks", "top @ --by time", "top @ --by process_name", "top @ --focus _1",
    "tree @", "list function_1 @", "annotate @", "info @", "leaks @", "locks @", "diff @ @",
    "diff @ @ -o out.html", "view @ -o out.html",
    *(f"convert @ --format {name} -o out" for name in FORMATS),
    *(f"push {protocol}" for protocol in ("s3", "otlp", "pyroscope")),
]
# Ten times the entries no longer fit the same caches, and sorting adds a logarithm.
MOST_GROWTH = {"CPU s": 15, "MB": 11}


def code_of(runner, binary):
    """The last four arguments of shaped.c."""
    text = runner.run(need("readelf"), "--wide", "--notes", "--sections", binary).stdout
    start, size = re.search(r"\.text +PROGBITS +(\w+) \w+ (\w+)", text).groups()
    return binary, re.search(r"Build ID: (\w+)", text)[1], f"0x{start}", f"0x{size}"


def make_folder(ringside, name, shape):
    folder = ringside.runner.folder / name
    folder.mkdir()
    ringside.runner.run(program("shaped"), folder, *shape, *code_of(ringside.runner, ringside.path))
    return folder


def measure(ringside, command, folder):
    if not command.startswith("push"):
        words = [{"@": folder, "process_name": "process name"}.get(word, word)
                 for word in command.split()]
        return cost(ringside.runner, ringside.path, *words)
    protocol, files = command.split()[1], sorted(folder.glob("*.pb.zst"))
    with Receiver() as receiver:
        return cost(ringside.runner, ringside.path, "push", *files, "--protocol",
                    protocol, "--url", "s3://profiles" if protocol == "s3" else receiver.url,
                    env=aws(receiver.url))


def rows(ringside):
    """For each command and figure, the direction in which it grows most."""
    folders = {direction: [make_folder(ringside, f"{direction}-{i}", shape)
                           for i, shape in enumerate(shapes)]
               for direction, shapes in DIRECTIONS.items()}
    for command in COMMANDS:
        costs = {direction: [measure(ringside, command, folder) for folder in pair]
                 for direction, pair in folders.items()}
        name = command.replace(" @", "").removesuffix(" -o out")
        for unit, most in MOST_GROWTH.items():
            growth = {direction: large[unit] / usual[unit]
                      for direction, (usual, large) in costs.items()}
            direction = max(growth, key=growth.get)
            usual, large = costs[direction]
            yield Row(f"{name}, ten times the {direction}", large[unit], unit, "usual", usual[unit],
                      ratio_at_most=most)
