"""What unwinding one frame costs, beside glibc's backtrace() on the same stack."""

from bench import Row, in_turn, program


def rows(ringside):
    def measure():
        figures = ringside.runner.run(program("unwind")).stdout.split()
        return dict(zip(("cached", "new", "glibc"), map(float, figures)))

    cost = in_turn(5, {"both": measure})["both"]
    yield Row("unwinding a frame seen before", cost["cached"], "ns", "backtrace()", cost["glibc"],
              ratio_at_most=0.1)
    yield Row("unwinding a frame for the first time", cost["new"], "ns")
