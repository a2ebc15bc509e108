"""HotSpot, as the distribution has it and in a recent version. JAVAS names more, with colons."""

import os

import pytest

from support import need, noisy
from support.java import SOURCES, build_java, find_java
from support.truth import assert_close, assert_whole, figures

PATHS = {name: ("JavaMain", "Split.main", "Split.turn", f"Split.{name}")
         for name in ("heavy", "light")}


@pytest.fixture(scope="module")
def split(stage):
    """The arguments that run the program."""
    return build_java(stage, "Split", 8)


@pytest.fixture(params=["system", "recent", *filter(None, os.getenv("JAVAS", "").split(":"))])
def java(request):
    if request.param == "recent":
        return find_java("java")
    return need("java") if request.param == "system" else request.param


def assert_true(profile):
    stacks = profile.stacks()
    assert_close(stacks, PATHS, figures(profile.stdout))
    assert stacks.without("[generated code]", "[unknown]").total() > 0.95 * stacks.total()
    # The start-up may lie below an untouched page, and be over before the collector has seen that.
    assert_whole(stacks.without("Threads::create_vm"), at_least=0.98)


@pytest.mark.covers("Java", "Lines", "Inlining")
def test_a_split_between_inlined_methods_is_true_under_a_script(ringside, java, split, workdir):
    profile = ringside.record("sh", "-c", '"$@" 2>errors; true', "sh", java, *split)
    assert_true(profile)
    assert (workdir / "errors").read_text() == ""
    assert profile.stacks("wall").through("Split.main", "Split.nap", "java.lang.Thread.sleep")
    listing = ringside.run("list", "Split.heavy", profile.path, "--source-dir", SOURCES).stdout
    assert any("%" in line and "1103515245" in line for line in listing.splitlines())
    assert "DebugNonSafepoints" not in ringside.run("info", profile.path).stdout


def test_a_call_that_was_inlined_late_gets_no_time_of_others(ringside, java, stage):
    profile = ringside.record(java, "-Xbatch", *build_java(stage, "Boxed"))
    assert_close(profile.stacks(), {"distance": ("Boxed.turn", "Boxed.distance")},
                 figures(profile.stdout))


def test_the_end_of_a_loop_is_not_charged_to_what_follows_it(ringside, stage):
    stacks = ringside.record(find_java("java"), "-Xbatch", "-XX:+UseSerialGC", "-Xmn2m",
                             "-XX:CompileCommand=dontinline,Stored::turn",
                             *build_java(stage, "Stored")).stacks().through("Stored.turn")
    with noisy():
        assert stacks.share("Stored$Result.<init>") < 0.03 < stacks.share("Stored.steps")


def test_interpreted_methods_are_named_for_a_plain_user(ringside, split):
    assert_true(ringside.as_user().record(need("java"), "-Xint", *split))


def test_a_flag_that_the_user_has_set_is_left_alone(ringside, split):
    profile = ringside.record(need("java"), "-XX:+UnlockDiagnosticVMOptions",
                              "-XX:-DebugNonSafepoints", *split)
    assert "-XX:+DebugNonSafepoints" in ringside.run("info", profile.path).stdout


@pytest.mark.covers("Java", "Attach")
def test_attached_it_is_named_and_says_what_is_inexact(ringside, split):
    profile = ringside.attach_from_go(need("java"), "-XX:-Inline", *split, "wait")
    assert_true(profile)
    assert "-XX:+DebugNonSafepoints" in ringside.run("info", profile.path).stdout


def test_where_memory_cannot_be_read_it_says_so(ringside, split):
    profile = ringside.refusing("process_vm_readv").record(need("java"), *split)
    assert profile.stacks().share("[generated code]") > 0.5
    assert "tables could not be read" in ringside.run("info", profile.path).stdout
