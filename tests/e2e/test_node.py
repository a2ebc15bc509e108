"""Node.js, as the distribution has it and in a recent version."""

import json
import os
import pathlib

import pytest

from support import PROGRAMS, need, need_conda
from support.truth import assert_close, assert_whole, figures

SPLIT = PROGRAMS / "split.js"
# Long enough for a collector that is short of CPU time to see it alive.
REPORT = "setTimeout(() => console.log(JSON.stringify({pid: process.pid, v: %s})), 500)"


@pytest.fixture(params=["system", "recent"])
def node(request):
    return need("node") if request.param == "system" else need_conda("node") / "bin" / "node"


def perf_map(pid):
    return pathlib.Path(f"/tmp/perf-{pid}.map")


def test_a_split_is_true_and_named_under_a_script(ringside, node, workdir):
    profile = ringside.record("sh", "-c", '"$0" "$1"; true', node, SPLIT)
    stacks, measured = profile.stacks(), figures(profile.stdout)
    assert_close(stacks, {name: ("main", "turn", name) for name in ("heavy", "light")}, measured)
    assert stacks.without("[generated code]", "[unknown]").total() > 0.95 * stacks.total()
    assert_whole(stacks, at_least=0.98)
    assert "function heavy(seed)" in ringside.run("list", "^heavy$", profile.path).stdout
    assert not perf_map(measured["pid"]).exists()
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


@pytest.mark.parametrize("variable, arguments", [
    ("--perf-basic-prof-only-functions", []), ("", ["--perf-basic-prof-only-functions"]),
], ids=["environment", "arguments"])
def test_the_users_own_options_and_map_are_kept(ringside, variable, arguments):
    options = f"--max-http-header-size=12345 {variable}"
    profile = ringside.record(need("node"), *arguments, "-e", REPORT % "http.maxHeaderSize",
                              env={**os.environ, "NODE_OPTIONS": options})
    answer = json.loads(profile.stdout)
    perf_map(answer["pid"]).unlink()
    assert answer["v"] == 12345


def test_a_startup_snapshot_still_loads(ringside, runner, workdir):
    node = need_conda("node") / "bin" / "node"
    (workdir / "entry.js").write_text("globalThis.kept = 7")
    runner.run(node, "--snapshot-blob", "blob", "--build-snapshot", "entry.js")
    assert ringside.record(node, "--snapshot-blob", "blob", "-p", "kept").stdout == "7\n"


def test_it_still_starts_where_it_could_write_no_map(ringside, runner, workdir):
    """The command and its working folder may lie in /tmp, so they get mounts of their own."""
    done = runner.run(
        need("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c",
        'mount --bind /tmp /tmp && mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro /tmp '
        '&& cd "$PWD" && exec "$@"', "sh", ringside.path, "record", "--", need("node"), "-e",
        "let n = 0; while (process.cpuUsage().user < 3e5) n++; console.log('ok')")
    assert done.stdout == "ok\n"
    assert "/tmp is read-only" in ringside.run("info", workdir / "ringside.pb.zst").stdout


def test_attached_it_says_how_to_get_names(ringside):
    profile = ringside.attach_from_go(need("node"), SPLIT, "wait")
    assert profile.stacks().share("[generated code]") > 0.9
    assert_whole(profile.stacks(), at_least=0.98)
    assert "--perf-basic-prof-only-functions" in ringside.run("info", profile.path).stdout
