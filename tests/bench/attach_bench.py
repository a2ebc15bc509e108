"""How long injection holds a thread of redis-server, under load."""

import statistics
import time

from bench import Row
from support import need
from support.targets import start_redis

SERVERS = 15


def rows(ringside):
    def pauses():
        """Of the attach that loads the agent, and of a later one."""
        server, address = start_redis(ringside.runner)
        load = ringside.runner.start(need("redis-benchmark"), *address, "-l", "-q", "-t", "set,get")
        time.sleep(0.2)
        options = ("--engine", "agent", "--duration", "100ms")
        facts = [ringside.attach(server.pid, options).info["facts"] for _ in range(2)]
        for process in (load, server):
            process.terminate()
            process.wait()
        return [float(each["longest pause"].split()[0]) for each in facts]

    first, later = zip(*(pauses() for _ in range(SERVERS)))
    yield Row("injection's pause in redis, median", statistics.median(first), "ms", at_most=5)
    yield Row(f"  longest of {SERVERS}", max(first), "ms", at_most=5)
    yield Row("  median when attaching again", statistics.median(later), "ms", at_most=5)
