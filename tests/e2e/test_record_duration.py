"""`record --duration`, and the last words of a recording."""

import signal
import subprocess

import pytest

from support import cpu
from support.processes import finish
from support.targets import assert_unharmed, start_ready


def wait_for_end_of_recording(process):
    said = ""
    while "goes on" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    return said


@pytest.mark.parametrize("engine", ["agent", "kernel"])
def test_the_command_goes_on_and_gives_the_status(ringside, workdir, engine):
    recording = ringside.start("record", "-d", "200ms", "--engine", engine, "--", "sh", "-c",
                               "read line; /bin/echo $line; exit 5", stdin=subprocess.PIPE)
    assert "written to ringside.pb.zst" in wait_for_end_of_recording(recording)
    assert [path.name for path in workdir.iterdir()] == ["ringside.pb.zst"]
    info = ringside.read("ringside.pb.zst").info
    assert info["end"] - info["start"] >= 200e6
    assert "exit status" not in info["facts"]
    assert finish(recording, status=5, input="still here\n").stdout == "still here\n"


def test_signals_still_reach_the_command(ringside, build):
    recording = start_ready(ringside.runner, ringside.path, "record", "--duration", "100ms",
                            "--dir", "out", "--rotate", "1s", "--", build("ready.c"))
    assert "1 file written" in wait_for_end_of_recording(recording)
    recording.send_signal(signal.SIGUSR1)  # It is the rotation's, and would kill the command.
    assert_unharmed(recording)


@pytest.mark.parametrize("duration", ["1h", "106751d", "0"])
def test_a_command_that_ends_first_ends_the_recording(ringside, duration):
    profile = ringside.record("sh", "-c", "exit 4", options=("--duration", duration), status=4)
    assert profile.info["facts"]["exit status"] == "4"
    assert profile.info["facts"]["architecture"] == cpu.NAME
    assert "goes on" not in profile.stderr


def test_the_summary_suggests_a_split_only_of_several_processes(ringside):
    assert "--by" not in ringside.record("true").stderr
    assert "top --by 'process name'" in ringside.record("sh", "-c", "sleep 0.1; :").stderr
