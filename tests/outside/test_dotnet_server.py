"""An ASP.NET Core service, under load on loopback."""

import collections
import http.client
import os
import re
import signal

import pytest

from support import FULL_RATE, noisy, wait_until
from support.dotnet import Service, build_dotnet, is_streaming
from support.eventpipe import sample_profiler, sampled_stacks
from support.load import requests_a_second
from support.processes import finish
from support.truth import assert_whole, has_no_stack

ATTACHES = 20
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture(scope="module")
def command(stage):
    return build_dotnet("Service", stage, "aspnetcore")


def test_no_request_fails_while_it_is_attached_to(ringside, runner, command):
    service = Service(runner, *command, "traced")
    service.load("/search/7", 2)
    load = service.start_load("/search/7", 600)
    for _ in range(ATTACHES):
        stacks = ringside.attach(service.pid, ["--duration", "500ms"]).stacks()
        assert stacks.through("Catalog.Search", "Catalog.Distance").total()
    load.send_signal(signal.SIGINT)
    assert requests_a_second(load) > 0
    assert finish(service.process).stderr == ""


def plain(frame):
    """A method's name as both profilers have it: without arguments, and with a dot."""
    frame = re.sub(r"`\d+|\[.*\]|\(.*", "", frame.replace("::", "."))
    frame = re.sub(r">b__\d+_", ">b__", frame)  # We drop the number that a new member changes.
    return re.sub(r"(?<=\w)<.*>(?=\.[^.]*$)", "", frame).strip()


def shares_of_search(stacks):
    """Each managed method's share, with its callees, of the time in the request's handler."""
    times = collections.Counter()
    for frames, value in stacks.items():
        names = [plain(frame) for frame in frames]
        if "Catalog.Search" in names:
            times.update({name: value for name in names[names.index("Catalog.Search"):]
                          if re.match(r"System\.|Catalog", name) and "PollGC" not in name})
    whole = times.pop("Catalog.Search")
    return collections.Counter({name: time / whole for name, time in times.items()})


def test_its_dearest_methods_are_those_of_the_runtimes_own_profiler(ringside, runner, command):
    """That one sees a thread only where it can be stopped, so callees' time is counted too.

    Without tiers, both see the same code.
    """
    service = Service(runner, *command, env={**os.environ, "DOTNET_TieredCompilation": "0"})
    service.load("/search/7", 1)
    with sample_profiler(service.pid) as stream:
        service.load("/search/7", 12)
    load = service.start_load("/search/7", 5)
    stacks = ringside.attach(service.pid, ["--duration", "5s", *FULL_RATE]).stacks()
    requests_a_second(load)
    ours, theirs = map(shares_of_search, (stacks, sampled_stacks(stream.getvalue())))
    dearest = [{name for name, _ in shares.most_common(10)} for shares in (ours, theirs)]
    for name in sorted(dearest[0] | dearest[1], key=ours.__getitem__, reverse=True):
        print(f"{ours[name]:6.1%} {theirs[name]:6.1%}  {name}")
    with noisy():
        # The last places are within a few points of others, so those may change.
        for one, other in ((dearest[0], theirs), (dearest[1], ours)):
            assert all(other[name] > other.most_common(10)[-1][1] - 0.03 for name in one)
        assert_whole(stacks.where(lambda frames: not has_no_stack(frames)), at_least=0.99)


@pytest.mark.parametrize("way", ["launch", "attach"])
def test_a_slow_request_among_many_leads_to_its_code(ringside, runner, command, way):
    path = ringside.new_profile_path()
    profiler = [ringside.path, "record", *FULL_RATE, "-o", path, "--"] if way == "launch" else []
    service = Service(runner, *profiler, *command, "traced")
    if way == "attach":
        attached = ringside.start("attach", service.pid, *FULL_RATE, "-o", path)
        wait_until(lambda: is_streaming(service.pid), "the session")
    service.load("/orders/7", 2)
    load = service.start_load("/orders/7", 2)
    client = http.client.HTTPConnection("127.0.0.1", service.port)
    client.request("GET", "/audit", headers={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"})
    assert client.getresponse().status == 200
    client.close()
    requests_a_second(load)
    finish(service.process)
    if way == "attach":
        finish(attached)
    profile = ringside.read(path)
    cpu, wall = (profile.stacks(kind, f"trace id={TRACE}") for kind in ("cpu", "wall"))
    assert not cpu.through("Orders.List") and not wall.through("Orders.List")
    with noisy():
        searching = profile.stacks().through("Catalog.Search").total()
        print(f"{cpu.through('Catalog.Search').total() / searching:.1%} of its samples have its id")
        assert cpu.through("Catalog.Search").total() > 0.8 * searching
        assert wall.through("Orders.AskLedger").total() == pytest.approx(200e6, rel=0.15)
