"""How long a dump takes beside gdb and eu-stack, and what blame adds to wall time.

LOCKS_ROUNDS sets the rounds for blame.
"""

import os
import random
import statistics
import subprocess
import time

from bench import Row, cpu_seconds, in_turn, program
from support import FULL_RATE, need
from support.processes import finish
from support.services import start_waiting
from support.truth import figures

DUMP_ROUNDS = 15
BLAME_ROUNDS = int(os.environ.get("LOCKS_ROUNDS", 10))
SECONDS = 3


def dump_rows(ringside):
    runner = ringside.runner
    target = start_waiting(runner, runner.build("stuck.c"), "idle", 99)

    def timed(*command):
        def run():
            start = time.monotonic()
            output = runner.run(*command).stdout
            seconds = time.monotonic() - start
            assert "stay_idle" in output
            return {"ms": 1000 * seconds}
        return run

    times = in_turn(DUMP_ROUNDS, {
        "dump": timed(ringside.path, "dump", target.pid),
        "gdb": timed(need("gdb"), "-nx", "-batch", "-p", target.pid, "-ex", "thread apply all bt"),
        "eu-stack": timed(need("eu-stack"), "-p", target.pid)})
    finish(target)
    yield Row("dump of 100 threads", times["dump"]["ms"], "ms", "gdb", times["gdb"]["ms"],
              ratio_at_most=0.2)
    yield Row("  the same", times["dump"]["ms"], "ms", "eu-stack, without lines",
              times["eu-stack"]["ms"], ratio_at_most=1)


def blame_row(ringside, what, *command):
    runner = ringside.runner
    target = runner.start(*command, stdin=subprocess.PIPE)
    target.stdout.readline()
    target.stdin.write("\n" * ("healthy" not in command))
    target.stdin.flush()

    def costs():
        """Side by side, since the difference is less than the drift from one run to the next."""
        both = {how: runner.start(program("wall_cost"), how, target.pid, SECONDS)
                for how in random.sample(["blame", "plain"], 2)}
        return {how: figures(finish(run).stdout)["used"] / SECONDS / 1e7
                for how, run in both.items()}

    runs = [costs() for _ in range(BLAME_ROUNDS)]
    blame, plain = (statistics.mean(run[how] for run in runs) for how in ("blame", "plain"))
    target.kill()
    target.wait()
    return Row(what, blame, "% CPU", "without blame", plain, ratio_at_most=1.1)


def wakers_row(ringside):
    def cost(modes):
        target = start_waiting(ringside.runner, ringside.runner.build("stuck.c"), "healthy")
        attached = ringside.start("attach", target.pid, "--mode", modes, *FULL_RATE, "-q")
        time.sleep(1)
        before = cpu_seconds(attached)
        time.sleep(SECONDS)
        used = cpu_seconds(attached) - before
        finish(target)
        finish(attached)
        return {"load": 100 * used / SECONDS}

    costs = in_turn(3, {"wakers": lambda: cost("wakers"), "wall": lambda: cost("wall")})
    return Row("the mode wakers, on those 12 threads", costs["wakers"]["load"], "% CPU",
               "the mode wall", costs["wall"]["load"])


def rows(ringside):
    build = ringside.runner.build
    yield from dump_rows(ringside)
    yield blame_row(ringside, "wall time with blame, one slow lock", build("contention.c"), "work",
                    2000, 10**6)
    yield blame_row(ringside, "  12 threads at 4 hot locks", build("stuck.c"), "healthy")
    if not os.geteuid():
        yield wakers_row(ringside)
