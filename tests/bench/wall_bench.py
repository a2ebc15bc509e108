"""What it costs to account for the time of many threads that do nothing."""

import subprocess
import time

from bench import Row, cpu_seconds, program
from support.processes import finish
from support.truth import wait_for_ready

# In seconds. Each thread's stack is read once, under a budget, and its time is stored now and then.
SETTLE, WATCH = 15, 10


def rows(ringside):
    def measure(threads):
        path = ringside.new_profile_path()
        recording = ringside.start("record", "-o", path, "--", program("idle"), threads,
                                   stdin=subprocess.PIPE)
        wait_for_ready(recording)
        at_start = cpu_seconds(recording)
        time.sleep(SETTLE)
        before = cpu_seconds(recording)
        time.sleep(WATCH)
        used = cpu_seconds(recording) - before
        finish(recording)

        accounted = ringside.read(path).stacks("wall").through("stay_idle").total() / 1e9
        return {"load": 100 * used / WATCH, "settling": before - at_start,
                "missing": max(0, 100 - 100 * accounted / (threads * (SETTLE + WATCH)))}

    costs = {"few": measure(1000), "many": measure(10000)}
    yield Row("wall mode, 1,000 idle threads", costs["few"]["load"], "% CPU", at_most=1)
    yield Row("wall mode, 10,000 idle threads", costs["many"]["load"], "% CPU", at_most=1)
    yield Row(f"  before that, in {SETTLE} s", costs["many"]["settling"], "s CPU")
    # Looking away would be cheaper still.
    yield Row("  their time not in the profile", costs["many"]["missing"], "%", at_most=5)
