"""Python's time, against what its scripts measure of themselves."""


import pytest

from support import noisy, on_one_core
from support.python import EVERYTHING, VERSIONS, each_way, python
from support.truth import assert_close, figures

# The short pass has parts of only 40 samples of wall time.
PART_SECONDS, TOLERANCE = (1.2, 0.03) if EVERYTHING else (0.4, 0.06)


def unreadable(stacks):
    return stacks.share("[unreadable]")


@pytest.mark.parametrize("version, way", each_way(*VERSIONS))
@pytest.mark.covers("Python", "Attach", "Waits")
def test_each_part_is_as_the_script_measured(ringside, scripts, version, way):
    profile = scripts.profile(ringside.as_user(), version, way, "parts.py", PART_SECONDS)
    cpu, truth = profile.stacks(), figures(profile.stdout)
    method = "{}" if "3.9" in version or "3.10" in version else "Parts.{}"
    found = {
        "pure": cpu.through("<module>", "main", method.format("pure"), "burn"),
        "native": cpu.through("main", method.format("in_c"), "native_work"),
        "sleeping": profile.stacks("wall", "state=sleeping").through(method.format("asleep")),
        "gil": profile.stacks("wall", "state=gil").through("contend"),
    }
    assert ("gil" in truth) == (not version.endswith("t"))
    ratios = {name: found[name].total() / truth[name] for name in found if name in truth}
    assert min(ratios.values()) > 0.5, ratios
    with noisy():
        if not EVERYTHING:  # The script's figure includes waits for a core.
            assert 0.85 < ratios.pop("gil", 1) < 1 + TOLERANCE
        assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=TOLERANCE)


def is_mixed(frames):
    names = [name.split()[0].replace("native_", "") for name in frames]
    chain = [name for name in names if name in ("a", "b") or name[:2] in "a1 a2 a3 a_ b1 b2 b3 b_"
             .split()]
    # The callers that each may have; "-" stands for the letter.
    callers = {"-1": {"main"}, "-_through_c": {"main"}, "-2": {"-1", "-_through_c", "-_yields"},
               "-3": {"-2"}, "-_yields": {"-_through_c"}, "-": {"-_through_c"}}
    return chain and ("main" not in names or any(
        caller.replace(name[0], "-", caller != "main") not in callers["-" + name[1:]]
        for caller, name in zip(["main", *chain], chain)))


def test_the_judge_knows_a_mixed_stack():
    assert not is_mixed(("main", "a_through_c", "a_yields", "a2", "a3"))
    assert not is_mixed(("main", "b_through_c", "ffi_call", "native_b"))
    for frames in ("main a1 b2", "main a2", "a1 a2", "main a_through_c native_b", "main b1 b1"):
        assert is_mixed(frames.split())


@pytest.mark.parametrize("version, way", each_way("3.15", "system", "3.10", "3.14t"))
def test_chains_that_alternate_are_never_mixed(ringside, scripts, version, way):
    seconds = 14 if EVERYTHING else 1
    # On a full machine a plain user's reader comes late, and finds much unreadable.
    ringside = ringside.as_user() if EVERYTHING or way == "record" else ringside
    profile = scripts.profile(ringside, version, way, "alternate.py", seconds,
                              options=("--hz", "8000", "--mode", "cpu"))
    stacks = profile.stacks()
    print(f"{profile.info['samples']} samples, {unreadable(stacks):.2%} unreadable")
    assert not stacks.without("[unreadable]").where(is_mixed)
    assert all(stacks.through(*path) for path in (
        ("a1", "a2", "a3"), ("b1", "b2", "b3"), ("a_yields", "a2"), ("b_through_c", "native_b")))
    with noisy():
        assert unreadable(stacks) < (0.01 if EVERYTHING else 0.05)
        assert profile.info["samples"] > 100_000 / 14 * seconds * (1 if EVERYTHING else 0.7)


@pytest.mark.parametrize("version, way", each_way("3.14", "system"))
def test_children_of_every_kind(ringside, scripts, version, way):
    profile = scripts.profile(ringside.as_user(), version, way, "children.py")
    assert_close(profile.stacks(),
                 {name: (name, "burn") for name in ("by_fork", "by_spawn", "by_subprocess")},
                 figures(profile.stdout))


def assert_tasks(profile):
    truth = figures(profile.stdout)
    slow = profile.stacks("wall", "state=awaiting", "task=slow request")
    found = {
        "streaming": slow.through("slow_request", "rows", "query", "sleep"),
        "gathering": slow.without("rows").through("slow_request", "query", "sleep"),
        "busy": profile.stacks("cpu", "task=busy request").through("busy_request", "burn"),
    }
    assert all(found.values()), (slow, found)
    assert not profile.stacks("cpu", "task=busy request").through("short_request")
    assert profile.stacks("wall", "state=awaiting").through("main", "slow_request", "query")
    short = profile.stacks().through("short_request").total()
    named = sum(profile.stacks("cpu", f"task=Task-{number}").through("short_request").total()
                for number in (10, 20, 30, 40))
    with noisy():
        assert named > short * 4 / 50 / 3
        for name, stacks in found.items():
            assert stacks.total() == pytest.approx(truth[name], rel=0.1), name


@pytest.mark.parametrize("version, way", each_way("3.9", "3.12", "3.13t", "3.15"))
@pytest.mark.covers("Python", "Tasks")
def test_asyncios_tasks(ringside, scripts, version, way):
    assert_tasks(scripts.profile(ringside.as_user(), version, way, "tasks.py"))


def test_a_task_that_waits_for_a_core_keeps_its_name(ringside, runner, scripts):
    runner.start(*on_one_core(), "sh", "-c", "while :; do :; done")
    profile = ringside.record(*on_one_core(), python("system"), "-B", scripts.folder / "tasks.py")
    waited = profile.stacks("wall", "state=runnable").through("busy_request")
    assert waited and waited.total() == profile.stacks(
        "wall", "state=runnable", "task=busy request").through("busy_request").total()


def test_tasks_under_uvloop(ringside, scripts):
    assert_tasks(scripts.profile(ringside, "system", "record", "tasks.py", "uvloop"))


@pytest.mark.parametrize("way", ["record", "attach"])
def test_a_numpy_job(ringside, scripts, way):
    profile = scripts.profile(ringside, "system", way, "arrays.py")
    stacks = profile.stacks()
    assert_close(stacks, {name: ("timed", name) for name in ("sort", "apply")},
                 figures(profile.stdout))
    assert stacks.through("sort").where(
        lambda frames: "_multiarray_umath" in frames[-1]).total() > 0.8 * stacks.through(
            "sort").total()
    called_back = stacks.through("halve")
    assert called_back and not called_back.where(
        lambda frames: not any("_multiarray_umath" in name
                               for name in frames[frames.index("apply"):frames.index("halve")]))
