"""However the command ends, or fails to start, record ends the same way and loses nothing."""

import os
import signal

import pytest

from support import wait_until
from support.processes import finish
from support.terminal import Terminal
from support.truth import assert_close, figures, wait_for_ready

WORK = {"work": ("main", "work")}


@pytest.mark.parametrize("how, status", [
    ("return", 0),
    ("return", 3),
    ("_exit", 42),
    ("fault", 128 + signal.SIGSEGV),
    ("abort", 128 + signal.SIGABRT),
    ("kill", 128 + signal.SIGKILL),
])
def test_status_and_profile(ringside, build, how, status):
    profile = ringside.record(build("ending.c"), how, status, status=status)
    assert_close(profile.stacks(), WORK, figures(profile.stdout))


@pytest.mark.parametrize("victim", ["command", "ringside"])
def test_terminated_from_outside(ringside, build, victim):
    path = ringside.new_profile_path()
    keep_open, writer = os.pipe()
    recording = ringside.start("record", "-o", path, "--", build("ending.c"), "wait",
                               stdin=keep_open)
    measured = wait_for_ready(recording)
    os.kill(measured["ready"] if victim == "command" else recording.pid, signal.SIGTERM)
    finish(recording, 128 + signal.SIGTERM)
    os.close(keep_open)
    os.close(writer)
    assert_close(ringside.read(path).stacks(), WORK, measured)


@pytest.mark.parametrize("how, status, interrupts", [
    ("wait", 128 + signal.SIGINT, None),
    ("handle-interrupts", 7, 1),
])
def test_ctrl_c(ringside, build, how, status, interrupts):
    path = ringside.new_profile_path()
    with Terminal() as terminal:
        recording = ringside.start("record", "-o", path, "--", build("ending.c"), how, 7,
                                   **terminal.popen_options(stdout=False))
        measured = wait_for_ready(recording)
        terminal.type("\x03")
        terminal.read_until_end(recording)
    assert figures(finish(recording, status).stdout).get("interrupts") == interrupts
    assert_close(ringside.read(path).stacks(), WORK, measured)


def test_the_standard_streams_are_the_commands(ringside):
    profile = ringside.record("sh", "-c", "cat; echo complaint >&2", input="some text\n")
    assert profile.stdout == "some text\n"
    assert "complaint\n" in profile.stderr


@pytest.mark.parametrize("command, status", [
    ("no-such-command", 127),
    ("./no-such-file", 127),
    ("./not-executable", 126),
    ("./folder", 126),
])
def test_a_command_that_cannot_start(ringside, workdir, command, status):
    (workdir / "not-executable").write_text("text\n")
    (workdir / "folder").mkdir()
    (workdir / "ringside.pb.zst").write_text("an earlier profile")
    before = sorted(workdir.iterdir())
    assert command in ringside.run("record", "--", command, status=status).stderr
    assert sorted(workdir.iterdir()) == before
    assert (workdir / "ringside.pb.zst").read_text() == "an earlier profile"


@pytest.mark.parametrize("arguments", [[], ["--"], ["--hz", "fast", "--", "true"]])
def test_wrong_usage_is_a_failure_of_its_own(ringside, workdir, arguments):
    done = ringside.run("record", *arguments, status=125)
    assert done.stderr and not done.stdout
    assert not list(workdir.iterdir())


@pytest.mark.parametrize("output", ["absent/a.pb.zst", "closed/a.pb.zst", "folder.pb.zst"])
def test_an_unwritable_output_is_found_before_the_command_starts(ringside, workdir, output):
    (workdir / "closed").mkdir(mode=0o555)
    (workdir / "folder.pb.zst").mkdir()
    done = ringside.as_user().run("record", "-o", output, "--", "touch", "started", status=125)
    assert output in done.stderr
    assert not (workdir / "started").exists()


def has_ended(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "Z"


def test_a_full_ring_is_counted_and_reported_and_never_blocks(ringside, build):
    path = ringside.new_profile_path()
    go, send_go = os.pipe()
    recording = ringside.start("record", "-o", path, "--hz", "10000", "--",
                               build("account.c"), build("truth.c"), stdin=go)
    os.close(go)
    target = wait_for_ready(recording)["ready"]
    with open(f"/proc/{target}/stat") as stat:
        accountant = int(stat.read().rpartition(")")[2].split()[1])
    recording.send_signal(signal.SIGSTOP)
    os.close(send_go)
    wait_until(lambda: has_ended(accountant), "the command to end while the collector is stopped")
    recording.send_signal(signal.SIGCONT)
    done = finish(recording)

    profile = ringside.read(path)
    assert profile.info["lost"] > 1000
    assert "lost" in done.stderr
    assert profile.stacks().share("[lost]") > 0.25
    assert_close(profile.stacks(), {"cpu": ()}, figures(done.stdout))
