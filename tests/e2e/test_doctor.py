"""What `doctor` says must be what `record` and `attach` then find."""

import json

from support import need_root
from support.targets import assert_unharmed, start_ready


def checks(ringside, *arguments):
    found = json.loads(ringside.run("doctor", "--json", *arguments).stdout)["checks"]
    for check in found:
        assert (check["status"] == "ok") == (check["cure"] is None), check
    return found


def named(found, name):
    return next(check for check in found if check["name"] == name)


def test_it_agrees_with_a_recording(ringside):
    found = checks(ringside)
    info = ringside.record("true").info
    assert (named(found, "perf")["status"] == "ok") == (info["trigger"] == "perf")
    assert named(found, "agent")["status"] == "ok"


def test_refusals_are_explained(ringside):
    found = checks(ringside.refusing("perf_event_open", "io_uring_setup"))
    assert "seccomp" in named(found, "perf")["detail"]
    assert "poll" in named(found, "io_uring")["detail"]
    assert named(found, "seccomp")["status"] == "limited"


def test_missing_symbols_are_named(ringside, runner, build):
    for flag, expected in ("-s", "stripped"), ("-g", "names and lines"):
        program = build("ready.c", flag)
        process = start_ready(runner, program)
        details = [check["detail"] for check in checks(ringside, process.pid)]
        assert any(detail.startswith(f"{program}: {expected}") for detail in details), details
        assert_unharmed(process)


def test_a_static_program_cannot_take_the_agent(ringside, runner, build):
    process = start_ready(runner, build("ready.c", "-static"))
    assert "static" in named(checks(ringside, process.pid), "injection")["detail"]
    assert_unharmed(process)


def test_another_users_process(ringside, runner, build):
    need_root()
    process = start_ready(runner, build("ready.c"))
    text = ringside.as_user().run("doctor", process.pid).stdout
    assert "failed   kernel engine" in text and "sudo" in text
    assert_unharmed(process)


def test_no_such_process(ringside):
    assert "no process" in ringside.run("doctor", 2**30, status=2).stderr
    assert "not a process id" in ringside.run("doctor", "redis", status=2).stderr
