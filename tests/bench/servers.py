"""What a server loses to a profiler, under load from wrk on loopback.

The machine drifts by more than the 2% that is sought, so rivals take turns of a fraction of a
second, and a figure is the median over the rounds.
"""

import collections
import contextlib
import ctypes
import fcntl
import os
import pathlib
import signal
import statistics
import subprocess
import time

from bench import Row
from support import FULL_RATE
from support.load import start_load
from support.processes import cpu_seconds, finish
from support.truth import wait_for_ready

ROUNDS = int(os.getenv("SERVER_ROUNDS", 100))
SETTLE, TURN = 0.03, 0.12  # seconds
# At lowered rates the events run in cycles. A turn must outlast one, and after a stop the collector
# takes one to switch them off again.
CYCLE = 0.25
START = 5  # At first each address is new, and the rates are full.
SYS_PIDFD_GETFD = 438
PERF_ENABLE, PERF_DISABLE = 0x2400, 0x2401

Turn = collections.namedtuple("Turn", "seconds requests switches server collector")
Child = collections.namedtuple("Child", "pid")


class Server:
    """It prints "ready PORT" and ends with its input. Outside its turns it is stopped."""

    def __init__(self, runner, path, warm, command, recorder=()):
        self.process = self.server = runner.start(*recorder, *command, stdin=subprocess.PIPE)
        self.collector = self.process if recorder else None
        self._load = start_load(runner, wait_for_ready(self.process)["ready"], path, 3600)
        if recorder:
            children = pathlib.Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
            self.server = Child(int(children.read_text().split()[0]))
        self._was_paused = False
        time.sleep(warm)
        self._signal(signal.SIGSTOP)

    def _signal(self, number):
        for process in self.collector or self.server, self._load:
            os.kill(process.pid, number)

    def _totals(self):
        io = pathlib.Path(f"/proc/{self._load.pid}/io").read_text().split()
        requests = int(io[io.index("syscw:") + 1])  # wrk makes one write for each.
        switches = 0
        for task in pathlib.Path(f"/proc/{self.server.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                switches += int((task / "schedstat").read_text().split()[2])
        return (time.monotonic(), requests, switches, cpu_seconds(self.server),
                cpu_seconds(self.collector) if self.collector else 0)

    def _watch(self, settle, length):
        time.sleep(settle)
        before = self._totals()
        time.sleep(length)
        return Turn(*(now - then for now, then in zip(self._totals(), before)))

    def turn(self, settle=SETTLE, length=TURN):
        self._signal(signal.SIGCONT)
        turn = self._watch(settle, length)
        self._signal(signal.SIGSTOP)
        return turn

    def recorded_turn(self):
        settle, self._was_paused = CYCLE if self._was_paused else SETTLE, False
        return self.turn(settle, CYCLE)

    def _switch_events(self, request):
        handle = os.pidfd_open(self.collector.pid)
        for link in pathlib.Path(f"/proc/{self.collector.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(link) == "anon_inode:[perf_event]":
                    event = ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, handle, int(link.name), 0)
                    fcntl.ioctl(event, request, 0)
                    os.close(event)
        os.close(handle)

    def paused_turn(self):
        """With the collector stopped and its perf events off. Two processes of one program differ
        by what their compilers happened to do, and this is the same process."""
        self._switch_events(PERF_DISABLE)
        os.kill(self._load.pid, signal.SIGCONT)
        turn = self._watch(SETTLE, CYCLE)
        os.kill(self._load.pid, signal.SIGSTOP)
        self._switch_events(PERF_ENABLE)
        self._was_paused = True
        return turn

    @contextlib.contextmanager
    def attached(self, ringside, *options):
        os.kill(self.server.pid, signal.SIGCONT)
        self.collector = ringside.start("attach", self.server.pid, "-o",
                                        ringside.new_profile_path(), *options)
        assert any("attached to" in line for line in self.collector.stderr)
        self.turn(START)
        yield
        for number in signal.SIGCONT, signal.SIGINT:
            self.collector.send_signal(number)
        finish(self.collector)
        self.collector = None

    def end(self):
        self._load.kill()  # After a stop it may sleep through SIGINT.
        self._load.wait()
        self.process.send_signal(signal.SIGCONT)
        finish(self.process)


def take_turns(rivals):
    """Each rival's turns. The order is reversed in every other round."""
    turns = {name: [] for name in rivals}
    for number in range(ROUNDS):
        for name in list(rivals)[::1 if number % 2 else -1]:
            turns[name].append(rivals[name]())
    return turns


def ratios(figure, turns, others):
    return [figure(one) / figure(other) for one, other in zip(turns, others)
            if one.requests and other.requests]


def losses(turns, others):
    return [100 - 100 * ratio
            for ratio in ratios(lambda turn: turn.requests / turn.seconds, turns, others)]


def paused_rows(what, server, *peer, at_most=None):
    ours, paused = take_turns({"ours": server.recorded_turn, "paused": server.paused_turn}).values()
    low, middle, high = statistics.quantiles(losses(ours, paused))
    dearer = ratios(lambda turn: (turn.server + turn.collector) / turn.requests, ours, paused)
    sums = Turn(*map(sum, zip(*ours)))
    yield Row(what, middle, "%", *peer, at_most=at_most)
    yield Row("    give or take", (high - low) / ROUNDS ** 0.5, "points")
    yield Row("    more CPU time for a request, with the collector's",
              100 * statistics.median(dearer) - 100, "%")
    yield Row("    the collector's CPU time, of the server's", 100 * sums.collector / sums.server,
              "%")
    yield Row("    the server's thread switches", sums.switches / sums.seconds, "a second")


def server_rows(ringside, name, path, warm, command, peer_name, peer_command, has_heap=False):
    """`warm` is the seconds of load that its compilers need."""
    def serve(command, *recorder):
        return Server(ringside.runner, path, warm, command, recorder)

    def record(*options):
        return serve(command, ringside.path, "record", "-o", ringside.new_profile_path(), *options,
                     "--")

    # These are stopped for most of the time, so the default would see no reason to lower the rates.
    bare, others = serve(command), {"peer": serve(peer_command), "ours": record(*FULL_RATE)}
    if has_heap:
        others["heap"] = record(*FULL_RATE, "--mode", "cpu,wall,alloc")
    turns = take_turns({"bare": bare.turn} | {key: each.turn for key, each in others.items()})
    lost = {key: statistics.median(losses(turns[key], turns["bare"])) for key in others}
    for server in others.values():
        server.end()
    recorded = record()
    recorded.turn(START)
    yield from paused_rows(f"{name}, throughput lost at the defaults", recorded, peer_name,
                           lost["peer"], at_most=2)
    recorded.end()
    with bare.attached(ringside):
        yield from paused_rows("  attached", bare, at_most=2)
    bare.end()
    yield Row("  at the full rates, against a bare process", lost["ours"], "%")
    if has_heap:
        yield Row("  the same with alloc too", lost["heap"], "%")
