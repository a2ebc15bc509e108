"""A Jetty service, under load on loopback."""

import collections
import json
import re
import signal

import pytest

from support import FULL_RATE, noisy
from support.java import VERSIONS, build_shop, find_java
from support.node import Shop, requests_a_second
from support.processes import finish
from support.truth import assert_whole, has_no_stack

ATTACHES = 20
# JFR believes the stray records that inlining leaves in a hot loop; see programs/java/Boxed.java.
OWN_LOOPS_APART = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shop::*"]
# In Java 25 the usual sampler heaps samples on a few safepoints, even on native methods, which
# it never samples. Its other one goes by CPU time, as we do.
JFR_SAMPLERS = {"system": ("jdk.ExecutionSample", "period"),
                "java-21": ("jdk.ExecutionSample", "period"),
                "java": ("jdk.CPUTimeSample", "throttle")}


@pytest.mark.parametrize("version", VERSIONS)
def test_no_request_fails_while_it_is_attached_to(ringside, runner, stage, version):
    """Every other time, its objects are sampled too."""
    shop = Shop(runner, find_java(version), *build_shop(stage))
    shop.load(2)
    load = shop.start_load(600)
    for turn in range(ATTACHES):
        mode = ["--mode", "cpu,wall,alloc"] * (turn % 2)
        profile = ringside.attach(shop.process.pid, ["--duration", "500ms", *mode])
        assert profile.stacks().through("Shop.showOrder").total()
        if mode:
            assert profile.stacks("alloc_space").through("Shop.editDistance").total()
    load.send_signal(signal.SIGINT)
    assert requests_a_second(load) > 0
    ended = finish(shop.process)
    assert (ended.stdout, ended.stderr) == ("", "")


def shares(counts):
    return collections.Counter({name: count / counts.total() for name, count in counts.items()})


def plain_name(method):
    owner = re.sub(r"(\$\d+)?[+./]0x.*", "", method["type"]["name"])
    return f"{owner.replace('/', '.')}.{method['name']}"


def their_shares(runner, version, event):
    report = runner.run(find_java(version, "jfr"), "print", "--json", "--stack-depth", 1,
                        "--events", event, "own.jfr").stdout
    stacks = (each["values"]["stackTrace"] for each in json.loads(report)["recording"]["events"])
    leaves = (stack["frames"][0] for stack in stacks if stack and stack["frames"])
    return shares(collections.Counter(
        plain_name(leaf["method"]) for leaf in leaves if leaf["type"] != "Native"))


def our_shares(stacks):
    """JFR has these samples only while a thread is in Java code, and not in a stub or below."""
    leaves = collections.Counter()
    for frames, value in stacks.items():
        if re.match(r"Shop[.$]|(java|jdk|sun|org)\.", frames[-1]):
            leaves[re.sub(r" ?\(.*", "", frames[-1])] += value
    return shares(leaves)


@pytest.mark.parametrize("version", VERSIONS)
def test_its_dearest_functions_are_those_of_jfr(ringside, runner, stage, version):
    event, pace = JFR_SAMPLERS[version]
    shop = Shop(runner, find_java(version), "-XX:+UnlockDiagnosticVMOptions",
                "-XX:+DebugNonSafepoints", *OWN_LOOPS_APART, *build_shop(stage))
    jcmd = [find_java(version, "jcmd"), shop.process.pid]
    shop.load(10)
    runner.run(*jcmd, "JFR.start", "name=own", "settings=none", f"+{event}#enabled=true",
               f"+{event}#{pace}=2ms")
    load = shop.start_load(15)
    stacks = ringside.attach(shop.process.pid, ["--duration", "15s", *FULL_RATE]).stacks()
    requests_a_second(load)
    runner.run(*jcmd, "JFR.stop", "name=own", f"filename={runner.folder}/own.jfr")
    finish(shop.process)
    ours, theirs = our_shares(stacks), their_shares(runner, version, event)
    dearest = [{name for name, _ in each.most_common(10)} for each in (ours, theirs)]
    for name in sorted(dearest[0] | dearest[1], key=ours.__getitem__, reverse=True):
        print(f"{ours[name]:6.1%} {theirs[name]:6.1%}  {name}")
    with noisy():
        # The last places are within a point of many others, so those may change. Before Java 25
        # JFR also counts threads that wait for a core, which moves the shares on a busy machine.
        for name in dearest[0] | dearest[1]:
            low, high = sorted((ours[name], theirs[name]))
            assert low > high / 2 - 0.015, name
        assert_whole(stacks.where(lambda frames: not has_no_stack(frames)), at_least=0.98)
