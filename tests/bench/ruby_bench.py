"""What profiling costs a Ruby program, beside stackprof at the same rates."""

from bench import Row, in_turn
from support import ROOT
from support.ruby import ruby
from support.truth import figures

ROUNDS = 15
PROGRAM = ROOT / "tests" / "bench" / "templates.rb"


def rows(ringside):
    def rival(*before, stackprof=()):
        command = *before, ruby("3.1"), PROGRAM, *stackprof
        return lambda: figures(ringside.runner.run(*command).stdout)

    def ours(*options):
        return rival(ringside.path, "record", *options, "--")

    # Both CPU timers fire at the kernel's tick at most. Only the other two reach 997 Hz everywhere.
    costs = in_turn(ROUNDS, {
        "bare": rival(),
        "default": ours(), "stackprof cpu": rival(stackprof=("cpu", 1003)),
        "perf": ours("--trigger", "perf"), "stackprof wall": rival(stackprof=("wall", 1003)),
        "alloc": ours("--mode", "alloc"), "stackprof object": rival(stackprof=("object", 1024)),
    })
    time = {name: 100 * each["cost"] / costs["bare"]["cost"] for name, each in costs.items()}
    yield Row("Ruby's slowdown at the defaults", time["default"] - 100, "%", at_most=2)
    for what, own, peer in [("Ruby's time, against bare, by a CPU timer", "default", "cpu"),
                            ("  at 997 Hz", "perf", "wall"),
                            ("  sampling one object in 1,024", "alloc", "object")]:
        yield Row(what, time[own], "%", f"stackprof, {peer}", time[f"stackprof {peer}"],
                  ratio_at_most=1)
