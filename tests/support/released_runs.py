"""The JSON keys of the commands that run or watch a program, which no stored file can show."""

import json
import pathlib
import tempfile

from support import BUILD, wait_until
from support.go import toolchain
from support.processes import Runner, finish
from support.programs import Builder
from support.python import python
from support.released import json_keys
from support.services import start_waiting

CASES = """import time, unittest
class Shop(unittest.TestCase):
    def test_sleeps(self): time.sleep(0.001)
for i in range(10):  # On a busy machine too, one of their fixtures is minor.
    globals()[f"Shop{i}"] = type(f"Shop{i}", (Shop,), {"setUpClass": classmethod(id)})
"""


def _dump(runner, is_settled, *command):
    target, dumps = start_waiting(runner, *command), []

    def look():
        dumps.append(json.loads(runner.run(BUILD / "ringside", "dump", target.pid,
                                           "--json").stdout))
        return is_settled(dumps[-1])

    wait_until(look, "the program to block")
    finish(target)
    return dumps[-1]


def _documents(runner, stage):
    def is_reading(dump):
        return any(thread["files"] for stack in dump["stacks"] for thread in stack["threads"])

    yield "dump", _dump(runner, is_reading, runner.build("stuck.c"), "ring", 2)
    goroutines = toolchain("debian", stage).build("measured.go heap.go")
    yield "dump", {"parked": _dump(
        runner, lambda dump: any(len(each["ids"]) > 500 for each in dump["parked"]),
        goroutines, "leak", "ready")["parked"]}

    for name, count in ("old", 100), ("new", 200):
        (runner.folder / name).write_text(f"heap\t{runner.build('allocates.c')} {count} 65536\n")
    yield "compare", json.loads(runner.run(
        BUILD / "ringside", "compare", "--lists", "old", "new", "--type=alloc_space",
        "--alloc-interval=1", "--fail-above=10%", "--json", status=1).stdout)

    (runner.folder / "test_shop.py").write_text(CASES)
    runner.run(BUILD / "ringside", "suite", "--dir=out", "--mode=cpu,wall,alloc", "--list=-",
               input=f"{python('system')} -m unittest test_shop")
    yield "summary.json", json.loads((runner.folder / "out/summary.json").read_text())


def keys(runner, stage):
    return {line for each in _documents(runner, stage) for line in json_keys(*each)}


def gone(promised, found):
    """What is null in one run may have a value in the next, so a null stands for any kind."""
    def bare(line):
        return " ".join(line.split()[:2])

    with_value = {bare(line) for line in found if line != bare(line)}
    return sorted(line for line in promised - found
                  if line not in with_value and bare(line) not in found - with_value)


def _print_keys(folder):
    runner = Runner(folder, Builder(folder))
    try:
        print(*sorted(keys(runner, folder)), sep="\n")
    finally:
        runner.end_all()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _print_keys(pathlib.Path(scratch))
