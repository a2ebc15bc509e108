"""What an ASP.NET Core service loses under load on loopback, and what a short program pays."""

import re
import subprocess
import time

from bench import Row, in_turn
from support import need
from support.dotnet import build_dotnet
from support.processes import finish
from support.truth import has_no_stack, wait_for_ready

ROUNDS = 21
WARM, WATCH = 6, 1  # seconds; the compiler needs the first for its tiers
EVENTS = ["--mode", "cpu,wall,alloc,exceptions,locks"]


def rows(ringside):
    runner = ringside.runner
    service = build_dotnet("Service", runner.folder, "aspnetcore")
    short = build_dotnet("Known", runner.folder)
    path = ringside.new_profile_path()
    record = [ringside.path, "record", "-o", path]

    def load(port, seconds):
        report = runner.run(need("wrk"), "-t1", "-c32", f"-d{seconds}s",
                            f"http://127.0.0.1:{port}/orders/7").stdout
        assert "Non-2xx" not in report, report
        return float(re.search(r"Requests/sec: +([\d.]+)", report)[1])

    servers = []

    def serve(*profiler):
        """All stay up and are loaded in short turns, since the machine drifts by more than 3%."""
        servers.append(runner.start(*profiler, *service, stdin=subprocess.PIPE))
        port = wait_for_ready(servers[-1])["ready"]
        load(port, WARM)
        return lambda: {"rate": load(port, WATCH)}

    def run_short(*profiler):
        start = time.monotonic()
        runner.run(*profiler, *short)
        return {"ms": 1000 * (time.monotonic() - start)}

    rates = in_turn(ROUNDS, {"bare": serve(), "defaults": serve(*record, "--"),
                             "events": serve(ringside.path, "record", *EVENTS, "--")})
    for server in servers:
        finish(server)

    def loss(name):
        return 100 - 100 * rates[name]["rate"] / rates["bare"]["rate"]

    yield Row("ASP.NET Core, throughput lost at the defaults", loss("defaults"), "%", at_most=3)
    sampled = ringside.read(path).stacks().where(lambda frames: not has_no_stack(frames))
    yield Row("  its stacks that are not whole", 100 * sampled.share("[truncated]"), "%", at_most=1)
    yield Row("  lost with alloc, exceptions and locks too", loss("events"), "%")
    times = in_turn(9, {"bare": run_short, "ours": lambda: run_short(*record, "--")})
    yield Row("a .NET program that does nothing", times["ours"]["ms"], "ms", "bare",
              times["bare"]["ms"])
