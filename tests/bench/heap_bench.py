"""What heap profiling costs, beside its peers, and what ringside.h costs with no profiler."""

import os
import statistics

from bench import Row, cpu_seconds, in_turn, program
from support import need, need_library, wait_until
from support.processes import finish
from support.truth import figures

ROUNDS = 5
STEPS = 1_000_000
SERVER_PAIRS = 10  # Two servers differ by a percent or two for as long as they run.
REQUESTS = 60_000


def pair_rows(ringside, threads):
    runner = ringside.runner
    jemalloc = f"LD_PRELOAD={need_library('libjemalloc.so.2')}"
    tcmalloc = f"LD_PRELOAD={need_library('libtcmalloc.so.4')}"

    def rival(*before, steps=STEPS, how=()):
        return lambda: figures(runner.run(*before, program("pairs"), threads, steps, *how).stdout)

    def ours(modes, *environment):
        return rival("env", *environment, ringside.path, "record", "--mode", modes, "--")

    costs = {name: each["cost"] / 1000 for name, each in in_turn(ROUNDS, {
        "bare": rival(), "on": ours("alloc"), "off": ours("custom"),
        "forwarded": rival(how=["forwarded"]),
        "heaptrack": rival(need("heaptrack"), steps=STEPS // 100),
        "jemalloc": rival("env", jemalloc), "over jemalloc": ours("alloc", jemalloc),
        "jemalloc's own": rival("env", jemalloc, "MALLOC_CONF=prof:true"),
        "tcmalloc": rival("env", tcmalloc), "over tcmalloc": ours("alloc", tcmalloc),
        "tcmalloc's own": rival("env", tcmalloc, "TCMALLOC_SAMPLE_PARAMETER=524288"),
    }).items()}
    yield Row(f"malloc and free, {threads} at once", costs["on"], "ns", "bare", costs["bare"],
              ratio_at_most=1.05)
    yield Row("  through hooks that only jump on", costs["forwarded"], "ns", "bare", costs["bare"])
    yield Row("  with the mode off", costs["off"], "ns", "bare", costs["bare"], ratio_at_most=1.03)
    yield Row("  with the mode on", costs["on"], "ns", "heaptrack", costs["heaptrack"])
    for name in ("jemalloc", "tcmalloc"):
        yield Row(f"  over {name}", costs[f"over {name}"], "ns", "bare", costs[name])
        yield Row(f"  over {name}", costs[f"over {name}"], "ns", "its own sampling",
                  costs[f"{name}'s own"])


def redis_shares(ringside):
    """Throughput is the inverse of the server's CPU time for a request, which is far steadier."""
    runner = ringside.runner

    def start(name):
        socket = runner.folder / f"{name}.sock"
        server = runner.start(need("redis-server"), "--port", 0, "--unixsocket", socket,
                              "--save", "")
        wait_until(socket.exists, "redis-server to listen")
        return server, socket

    def cost(server, socket):
        before = cpu_seconds(server)
        runner.run(need("redis-benchmark"), "-s", socket, "-q", "-n", REQUESTS, "-P", 16,
                   "-r", 10000, "-t", "set,get,lpush,lpop")
        return cpu_seconds(server) - before

    bare, watched = start("bare"), start("watched")
    path = ringside.new_profile_path()
    attached = ringside.start("attach", watched[0].pid, "--mode", "alloc", "-o", path)
    assert any("attached to" in line for line in attached.stderr)
    shares = []
    for _ in range(2):
        first, *middle, last = (cost(*server) for server in (bare, watched, watched, bare))
        shares.append((first + last) / sum(middle))
    attached.terminate()
    finish(attached)
    assert ringside.read(path).stacks("alloc_space").through("processCommand").total() > 0
    for server, _ in (bare, watched):
        server.terminate()
        finish(server)
    return shares


def redis_row(ringside):
    shares = [share for _ in range(SERVER_PAIRS) for share in redis_shares(ringside)]
    return Row("redis-server's throughput lost, attached", 100 * (1 - statistics.median(shares)),
               "%", at_most=3)


def rows(ringside):
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        yield from pair_rows(ringside, threads)
    yield redis_row(ringside)
    call = figures(ringside.runner.run(program("pairs"), 0, 10 * STEPS).stdout)["cost"]
    yield Row("a call to ringside.h with no profiler", call / 1000, "ns", at_most=5)
