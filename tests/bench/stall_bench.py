"""How long one sample stops a thread that is 40 frames deep."""

from bench import Row, in_turn, perf_record, program
from support.truth import figures

HZ = 5000
ROUNDS = 9
MILLISECONDS = 400
STEPS = ["a signal that is ignored", "an empty handler", "a handler that only copies"]


def rows(ringside):
    loop = [program("stall_x86_64"), MILLISECONDS]

    def measuring(*command):
        def measure():
            seen = figures(ringside.runner.run(*command).stdout)
            samples = seen["cpu"] * HZ / 1e9
            assert seen["gaps"] > 0.8 * samples, f"most samples were not taken: {command}"
            return {"median": seen["median"] / 1000, "all": seen["sum"] / samples / 1000}

        return measure

    def record(*options):
        return measuring(ringside.path, "record", "--hz", HZ, *options, "--", *loop)

    stalls = in_turn(ROUNDS, {
        "agent": record(),
        "kernel": record("--engine", "kernel"),
        "perf, 64 KB stacks": measuring(*perf_record(HZ, "/dev/null", 65528), *loop),
        "perf, 8 KB stacks": measuring(*perf_record(HZ, "/dev/null"), *loop),
        "a bare timer": measuring(*loop, HZ),
        **{step: measuring(*loop, HZ, count) for count, step in enumerate(STEPS, 1)},
    })

    def row(what, ours, peer, figure="median", **target):
        return Row(what, stalls[ours][figure], "µs", peer, stalls[peer][figure], **target)

    yield row("stall per sample, median", "agent", "a bare timer", ratio_at_most=1.25)
    for peer in *STEPS, "perf, 64 KB stacks", "perf, 8 KB stacks":
        yield row("", "agent", peer)
    # A median would not show a second timer's interrupts, or a few slow samples.
    yield row("  all gaps / samples", "agent", "perf, 64 KB stacks", "all")
    yield row("  median, kernel engine", "kernel", "perf, 64 KB stacks")
