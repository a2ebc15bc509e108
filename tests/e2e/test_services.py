"""Real PostgreSQL and nginx under load, against the account of the cgroup that they run in."""

import os
import subprocess
import time

import pytest

from support import FULL_RATE, noisy
from support.services import (Attached, Nginx, Postgres, cost_between, cost_by,
                              whole_share_of_user_time)
from support.targets import status_field
from support.truth import assert_whole

LOADS = {"nginx": (), "postgres": (), "postgres_connecting": ("-C",)}


@pytest.fixture(scope="module")
def database(stage):
    folder = stage / "postgres"
    folder.mkdir()
    folder.chmod(0o777)
    return folder


def make_server(kind, runner, database):
    return Nginx(runner) if kind == "nginx" else Postgres(runner, database)


def choice(way, server, group):
    return {"pid": (server.process.pid,), "name": ("--name", f"^{server.name}$"),
            "cgroup": ("--cgroup", group.path), "unit": ("--unit", server.name)}[way]


@pytest.mark.parametrize("way, who", [("pid", "root"), ("name", "root"), ("cgroup", "root"),
                                      ("pid", "user")])
@pytest.mark.parametrize("kind", LOADS)
def test_a_server_adds_up_to_its_cgroup(ringside, runner, cgroup, database, kind, way, who):
    ringside = ringside.as_user() if who == "user" else ringside
    server = make_server(kind, runner, database)
    group = (cgroup / f"{server.name}.service").make()
    server.start(group)
    # At lowered rates the last cycle is unsampled, which is much of so short a load.
    attached = Attached(ringside, *choice(way, server, group), *FULL_RATE)
    before = group.cpu_time()
    server.load(2, *LOADS[kind])
    time.sleep(0.1)
    used = group.cpu_time() - before
    profile = attached.stop()
    server.stop()

    stacks = profile.stacks()
    assert cost_by(ringside, profile, "unit").keys() == {f"{server.name}.service"}
    assert stacks.total() == pytest.approx(used, rel=0.02 if who == "root" else 0.05), stacks
    assert_whole(stacks, 0.95)
    assert "may be a little low" not in " ".join(profile.info["notes"])
    # perf's clock stands still in the middle of a thread switch, and PostgreSQL makes one for each
    # query. That time is the kernel's, but no sample can say so.
    judged = stacks.without("[unsampled]") if kind == "postgres" else stacks
    # A plain user's events start anew with each process, and miss its last part of a period.
    with noisy():
        assert who == "user" or whole_share_of_user_time(judged) >= 0.95, stacks
        assert stacks.share("[unsampled]") < (0.25 if who == "user" else 0.15), stacks


@pytest.mark.parametrize("kind, way", [("nginx", "name"), ("nginx", "cgroup"),
                                       ("postgres", "name"), ("postgres", "unit")])
def test_a_rotating_recording_goes_on_through_a_restart(ringside, runner, cgroup, database, kind,
                                                        way):
    server = make_server(kind, runner, database)
    group = (cgroup / f"{server.name}.service").make()
    server.start(group)
    attached = Attached(ringside, *choice(way, server, group), "--dir", "out", "--rotate", "500ms",
                        output=runner.folder / "out")
    server.stop()
    group.remove()  # As systemd does.
    attached.wait_for("the last process has ended; waiting")

    restarted = time.time()
    server.start(group.make())
    server.load(2)
    time.sleep(0.1)
    used = group.cpu_time()
    profile = attached.stop()
    server.stop()

    assert "a process has started" in profile.stderr
    assert cost_between(ringside, profile, restarted, time.time()) == pytest.approx(used, rel=0.03)
    with noisy():
        assert cost_between(ringside, profile, restarted, restarted + 1, "--focus", "libc_start")


def test_a_soak_with_short_processes(ringside, runner, cgroup, steady):
    """`make soak-service` makes this 100,000 processes in half an hour."""
    seconds = int(os.environ.get("SERVICE_SOAK_SECONDS", 3))
    count = seconds * 56
    attached = Attached(ringside, "--cgroup", cgroup.path, "--mode", "cpu", "--dir", "out",
                        "--rotate", f"{seconds * 1000 // 30}ms", output=runner.folder / "out")
    sizes, descriptors, start = [], [], time.monotonic()
    for number in range(1, count + 1):
        # Every hundredth has a cgroup that nothing had before.
        group = (cgroup / f"job-{number}.service").make() if number % 100 == 0 else cgroup
        assert not subprocess.call(["sh", "-c", 'echo 0 >"$0" && exec "$1"',
                                    group.folder / "cgroup.procs", steady])
        if group is not cgroup:
            group.remove()
        time.sleep(max(0, start + seconds * number / count - time.monotonic()))
        if number % (count // 12) == 0:
            sizes.append(int(status_field(attached.process.pid, "VmRSS")))
            descriptors.append(len(os.listdir(f"/proc/{attached.process.pid}/fd")))
    profile = attached.stop()

    print(f"{count} processes; KB: {sizes}; descriptors: {descriptors}")
    assert profile.stacks().total() == pytest.approx(cgroup.cpu_time(), rel=0.02, abs=30e6)
    assert max(descriptors) < 50 + 4 * os.cpu_count()
    if seconds >= 60:  # Until then, debug information is still being read.
        assert max(sizes[8:]) < max(sizes[:4]) + 3000
