"""Node.js, as the distribution has it and in a recent version."""

import os

import pytest

from support import PROGRAMS, need, need_conda
from support.truth import assert_close, assert_whole, figures

SPLIT = PROGRAMS / "split.js"


@pytest.fixture(params=["system", "recent"])
def node(request):
    return need("node") if request.param == "system" else need_conda("node") / "bin" / "node"


def test_a_split_is_true_and_named_under_a_script(ringside, node, workdir):
    profile = ringside.record("sh", "-c", '"$0" "$1"; true', node, SPLIT)
    stacks, measured = profile.stacks(), figures(profile.stdout)
    assert_close(stacks, {name: ("main", "turn", name) for name in ("heavy", "light")}, measured)
    assert stacks.without("[generated code]", "[unknown]").total() > 0.95 * stacks.total()
    assert_whole(stacks, at_least=0.98)
    assert "function heavy(seed)" in ringside.run("list", "^heavy$", profile.path).stdout
    assert not os.path.exists(f"/tmp/perf-{measured['pid']}.map")
    assert list(workdir.iterdir()) == [profile.path]


def test_interpreted_functions_keep_their_callers(ringside, runner, node):
    """V8's bytecode handlers have no unwind tables, and make and drop frames as they go."""
    known = runner.run(node, "--v8-options").stdout.split()
    options = [f"--no-{tier}" for tier in ("opt", "maglev", "sparkplug") if f"--{tier}" in known]
    profile = ringside.record(node, *options, "-e", """
        function inner(o) { for (let i = 0; i < 9999; i++) o[i & 7] = o.a + [i].length + `${i}`; }
        function outer() { inner({a: 1}); }
        function top() { const end = process.cpuUsage().user + 5e5;
                         while (process.cpuUsage().user < end) outer(); }
        top();""")
    stacks = profile.stacks()
    assert stacks.through("top").share("top", "outer", "inner") > 0.95
    assert_whole(stacks, at_least=0.98)


def test_attached_it_says_how_to_get_names(ringside):
    profile = ringside.attach_from_go(need("node"), SPLIT, "wait")
    assert profile.stacks().share("[generated code]") > 0.9
    assert_whole(profile.stacks(), at_least=0.98)
    assert "--perf-basic-prof-only-functions" in ringside.run("info", profile.path).stdout
