"""What `suite` adds to a test that does nothing, start-up and reports included."""

import time

from bench import Row, in_turn
from support import need_library

FEW, MANY = 100, 1000
TEST = "/bin/true"


def rows(ringside):
    runner = ringside.runner

    def timed(run, *command):
        start = time.perf_counter()
        run(*command)
        return {"ms": 1000 * (time.perf_counter() - start)}

    def suite(count):
        (runner.folder / "list").write_text(f"{TEST}\n" * count)
        return timed(ringside.run, "suite", "--dir", f"suite-{count}", "--list", "list")

    def loop(prefix=""):
        return timed(runner.run, "sh", "-c",
                     f"for i in $(seq {FEW}); do {prefix} sh -c {TEST}; done")

    profiled = f"LD_PRELOAD={need_library('libprofiler.so.0')} CPUPROFILE=gperftools-$i"
    took = in_turn(3, {"bare": loop, "gperftools": lambda: loop(profiled),
                       "few": lambda: suite(FEW), "many": lambda: suite(MANY)})
    bare, peer, few, many = (figures["ms"] for figures in took.values())
    yield Row("suite: time added to a trivial test", (few - bare) / FEW, "ms",
              "gperftools", (peer - bare) / FEW, at_most=5)
    yield Row(f"suite: {MANY:,} trivial tests", many, "ms", f"{FEW} tests", few, ratio_at_most=10)
