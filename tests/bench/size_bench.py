"""The agent's size, and the collector's peak memory on real programs."""

from bench import Row
from support import BUILD, need
from support.workloads import WORKLOADS


def rows(ringside):
    runner = ringside.runner
    runner.run(need("strip"), "-o", "agent.so", BUILD / "libringside-agent.so")
    yield Row("agent, stripped", (runner.folder / "agent.so").stat().st_size / 1e3, "KB",
              at_most=64)

    for name, workload in WORKLOADS.items():
        path = ringside.new_profile_path()
        workload(runner, [ringside.path, "record", "-o", path, "--"])
        peak = ringside.read(path).info["collector_peak_rss_bytes"]
        yield Row(f"collector peak memory, {name}", peak / 1e6, "MB", at_most=64)
