"""A net/http server under load: attached to again and again, and beside Go's own profiles."""

import collections
import concurrent.futures
import math
import re
import signal
import subprocess
import urllib.request

import pytest

from support import FULL_RATE, need, noisy
from support.go import STRIP, totals, traces
from support.processes import finish
from support.targets import proc_text
from support.truth import figures, wait_for_ready

ALL = ["--mode", "cpu,wall,alloc"]
CONNECTIONS = 16
OWN_PERIOD = 10e6
SYSTEM_CALL = re.compile(r"Syscall6$|^runtime\.(futex|usleep|epollwait|osyield|madvise|tgkill)$")


class Server:
    """It is under load until finish()."""

    def __init__(self, runner, go):
        self.folder = runner.folder
        self.process = runner.start(go.build("server.go server_labels.go server_timed.go", STRIP),
                                    stdin=subprocess.PIPE)
        self.url = f"http://127.0.0.1:{wait_for_ready(self.process)['ready']}"
        self.load = runner.start(need("wrk"), "-t1", f"-c{CONNECTIONS}", "-d5m", "--timeout=60s",
                                 f"{self.url}/orders/7")

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"{self.url}/{path}").read()

    def own_profile(self, name):
        path = self.folder / f"{name.split('?')[0]}.pb.gz"
        path.write_bytes(self.get(f"debug/pprof/{name}"))
        return path

    def spent(self):
        return collections.Counter(figures(self.get("spent").decode()))

    def finish(self):
        self.load.send_signal(signal.SIGINT)
        report = finish(self.load).stdout
        print(report)
        assert int(re.search(r"(\d+) requests in", report)[1]) > 1000
        assert "Non-2xx" not in report and "Socket errors" not in report, report
        assert not finish(self.process).stderr


@pytest.fixture
def server(runner, go):
    return Server(runner, go)


def test_no_request_fails_in_twenty_attaches(ringside, server):
    for _ in range(20):
        profile = ringside.attach(server.process.pid, [*ALL, "--duration", "1s"])
        assert profile.stacks("cpu", "path=/orders/7").through("main.showOrder")
        assert profile.stacks("wall", "wait reason=IO wait").through("net/http.(*Server).Serve")
        assert profile.stacks("alloc_space").through("main.findItems")
    assert "libringside" not in proc_text(server.process.pid, "maps")
    server.finish()


def leaves(stacks):
    """Each function's own share. Go's profiler sees the kernel's time in the system call."""
    shares = collections.Counter()
    for frames, value in stacks.items():
        shares[frames[-1]] += value / stacks.total()
    return shares


def widest_gap(ours, theirs, samples=math.inf):
    """In points of a percent, among their ten dearest, beyond what chance does to their samples."""
    dearest = theirs.most_common(10)
    print({name: (round(100 * ours[name], 1), round(100 * share, 1)) for name, share in dearest})
    return 100 * max(abs(ours[name] - share) - 3 * math.sqrt(abs(share * (1 - share)) / samples)
                     for name, share in dearest)


def computing(stacks):
    """Go's profiler has no timer on its monitor thread, and sees too little of threads that run
    for moments between system calls. On a busy machine that is an eighth of the process's time."""
    return stacks.without("runtime.mstart", "runtime.mcall", "[unsampled]").where(
        lambda frames: not SYSTEM_CALL.search(frames[-1]))


def handlers_share(stacks):
    """The server's own figure has half of the time that it takes to read its clock."""
    sampled = stacks.without("[unsampled]")
    return (sampled.through("runtime/pprof.Do").total()
            + sampled.through("main.readClock").total() / 2) / sampled.total()


def in_user_code(ringside, profile):
    """Its stacks without their kernel frames."""
    path = profile.path.with_name("ours.pb.gz")
    ringside.run("convert", profile.path, "-o", path)
    return traces(path, "-sample_index=cpu", r"-hide=^\[kernel")


def test_the_dearest_functions_are_those_of_gos_own_profiles(ringside, server):
    before = server.spent()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        cpu, heap = (pool.submit(server.own_profile, f"{name}?seconds=20")
                     for name in ("profile", "allocs"))
        profile = ringside.attach(server.process.pid, [*ALL, "--duration", "20s", *FULL_RATE])
    spent = server.spent() - before
    server.finish()
    ours, theirs = in_user_code(ringside, profile), traces(cpu.result())
    truth = spent["handler"] / spent["process"]
    our_share, their_share = map(handlers_share, (ours, theirs))
    print(f"the handler's share: {truth:.1%}, ours {our_share:.1%}, Go's {their_share:.1%}")
    print("CPU time:", spent["process"], ours.total(), theirs.total())
    ours, theirs = computing(ours), computing(theirs)
    gaps = [widest_gap(shares(ours), shares(theirs), theirs.total() / OWN_PERIOD)
            for shares in (totals, leaves)]
    handling = profile.stacks().through("main.showOrder")
    labelled = profile.stacks("cpu", "path=/orders/7").through("main.showOrder")
    print("labelled:", labelled.total() / handling.total())
    ours = profile.stacks("alloc_space")
    theirs = traces(heap.result(), "-sample_index=alloc_space", "-unit=B")
    print("bytes:", ours.total() / theirs.total())
    gaps.append(widest_gap(leaves(ours), leaves(theirs)))
    with noisy():
        assert our_share == pytest.approx(truth, rel=0.05)
        assert max(gaps) <= 1
        assert labelled.total() > 0.95 * handling.total()
        assert ours.total() == pytest.approx(theirs.total(), rel=0.1)
