"""The options that Node is given must not stop it, nor cost the user a file or a full disk."""

import json
import os
import pathlib
import subprocess

import pytest

from support import PROGRAMS, need, need_conda
from support.processes import finish
from support.truth import wait_for_ready

# Long enough for a collector that is short of CPU time to see it alive.
REPORT = "setTimeout(() => console.log(JSON.stringify({pid: process.pid, v: %s})), 500)"


@pytest.fixture
def recent_node():
    return need_conda("node") / "bin" / "node"


def perf_map(pid):
    return pathlib.Path(f"/tmp/perf-{pid}.map")


@pytest.mark.parametrize("variable, arguments", [
    ("--perf-basic-prof-only-functions", []),
    ("", ["--require", "http", "--perf-basic-prof-only-functions"]),
], ids=["environment", "arguments"])
def test_the_users_own_options_and_map_are_kept(ringside, variable, arguments):
    options = f"--max-http-header-size=12345 {variable}"
    profile = ringside.record(need("node"), *arguments, "-e", REPORT % "http.maxHeaderSize",
                              env={**os.environ, "NODE_OPTIONS": options})
    answer = json.loads(profile.stdout)
    perf_map(answer["pid"]).unlink()
    assert answer["v"] == 12345


def test_the_options_can_be_left_out(ringside):
    seen = [ringside.record("sh", "-c", 'echo "$NODE_OPTIONS"', options=options,
                            env={**os.environ, "NODE_OPTIONS": "--trace-warnings"}).stdout
            for options in ((), ("--no-node-options",))]
    assert seen[0] != seen[1] == "--trace-warnings\n"


def test_the_users_own_log_is_kept(ringside, recent_node, workdir):
    answer = json.loads(ringside.record(recent_node, "--prof", "-e", REPORT % 0).stdout)
    perf_map(answer["pid"]).unlink(missing_ok=True)
    assert list(workdir.glob(f"isolate-*-{answer['pid']}-v8.log"))


def test_only_the_log_that_we_caused_is_deleted_and_it_is_kept_empty(ringside, recent_node,
                                                                     workdir):
    """The script's own --log is none of V8's."""
    ringside.record("sh", "-c", 'touch -d 2001-01-01 isolate-0x1-$$-v8.log && '
                    'ln -s isolate-0x1-$$-v8.log isolate-0x2-$$-v8.log && exec "$@"', "sh",
                    recent_node, PROGRAMS / "watch_log.js", "--log")
    assert sorted(log.name.split("-")[1] for log in workdir.glob("isolate-*")) == ["0x1", "0x2"]


def test_attach_deletes_no_map(ringside, runner):
    """This Node has outlived the recording that started it."""
    options = ringside.record("printenv", "NODE_OPTIONS").stdout.strip()
    target = runner.start(need("node"), "-e", "console.log('ready', process.pid); "
                          "process.stdin.resume()", stdin=subprocess.PIPE,
                          env={**os.environ, "NODE_OPTIONS": options, "NO_COLOR": "1"})
    wait_for_ready(target)
    ringside.attach(target.pid, ("--duration", "0.1s"))
    finish(target)
    perf_map(target.pid).unlink()


def test_a_startup_snapshot_still_loads(ringside, runner, recent_node, workdir):
    (workdir / "entry.js").write_text("globalThis.kept = 7")
    runner.run(recent_node, "--snapshot-blob", "blob", "--build-snapshot", "entry.js")
    assert ringside.record(recent_node, "--snapshot-blob", "blob", "-p", "kept").stdout == "7\n"


def test_it_still_starts_where_it_could_write_no_map(ringside, runner, workdir):
    """The command and its working folder may lie in /tmp, so they get mounts of their own."""
    done = runner.run(
        need("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c",
        'mount --bind /tmp /tmp && mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro /tmp '
        '&& cd "$PWD" && exec "$@"', "sh", ringside.path, "record", "--", need("node"), "-e",
        "let n = 0; while (process.cpuUsage().user < 3e5) n++; console.log('ok')")
    assert done.stdout == "ok\n"
    assert "/tmp is read-only" in ringside.run("info", workdir / "ringside.pb.zst").stdout
