"""What a switch between two threads costs while they are profiled at the full rate."""

from bench import Row, in_turn, perf_record, program
from support import FULL_RATE
from support.truth import figures

ROUNDS = 5


def rows(ringside):
    def measuring(*before):
        return lambda: figures(ringside.runner.run(*before, program("switches")).stdout)

    def record(*options):
        return measuring(ringside.path, "record", *FULL_RATE, *options, "--")

    costs = in_turn(ROUNDS, {
        "bare": measuring(),
        "perf": measuring(*perf_record(997, "/dev/null")),
        "the agent": record(),
        "the kernel engine": record("--engine", "kernel"),
        "the timer": record("--trigger", "timer"),
    })
    micros = {name: each["switch"] / 1000 for name, each in costs.items()}
    for name in ("the agent", "the kernel engine", "the timer"):
        yield Row(f"a switch between threads, with {name}", micros[name], "µs", "perf",
                  micros["perf"])
    yield Row("  bare", micros["bare"], "µs")
