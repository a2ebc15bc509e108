"""What profiling costs a Ruby program, beside stackprof at the same rates."""

from bench import Row, in_turn
from support import ROOT
from support.ruby import ruby
from support.truth import figures

ROUNDS = 11
HEAP = "RUBY_GC_HEAP_INIT_SLOTS=200000"  # Or stackprof's own objects change how often it collects.
PROGRAM = ROOT / "tests" / "bench" / "templates.rb"


def rows(ringside):
    def rival(*before, stackprof=()):
        command = "env", HEAP, *before, ruby("3.1"), PROGRAM, *stackprof
        return lambda: figures(ringside.runner.run(*command).stdout)

    def ours(*options):
        return rival(ringside.path, "record", *options, "--")

    # Both CPU timers fire at the kernel's tick at most. Only the other two reach 997 Hz everywhere.
    costs = in_turn(ROUNDS, {
        "bare": rival(),
        "default": ours(), "stackprof cpu": rival(stackprof=("cpu", 1003)),
        "perf": ours("--trigger", "perf"), "stackprof wall": rival(stackprof=("wall", 1003)),
        "alloc": ours("--mode", "alloc"), "stackprof object": rival(stackprof=("object", 1024)),
        "only a hook": rival(stackprof=("object", 999_999)),
    })
    time = {name: 100 * each["cost"] / costs["bare"]["cost"] for name, each in costs.items()}
    yield Row("Ruby's slowdown at the defaults", time["default"] - 100, "%", at_most=2)
    yield Row("Ruby's time, against bare, by a CPU timer", time["default"], "%", "stackprof, cpu",
              time["stackprof cpu"], ratio_at_most=1)
    yield Row("  at 997 Hz", time["perf"], "%", "stackprof, wall", time["stackprof wall"],
              ratio_at_most=1)
    yield Row("Ruby's slowdown with one object in 1,024, and its end", time["alloc"] - 100, "%",
              "stackprof, not its end", time["stackprof object"] - 100, ratio_at_most=0.5)
    yield Row("  with stackprof's hook and no sample", time["only a hook"] - 100, "%")
