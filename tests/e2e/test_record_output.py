"""What record says while it runs and when it is done."""

import re

import pytest

from support import missing
from support.terminal import Terminal


def test_the_summary_names_the_hottest_function_and_the_next_command(ringside, build, workdir):
    said = ringside.run("record", "--", build("ending.c")).stderr
    assert [path.name for path in workdir.iterdir()] == ["ringside.pb.zst"]
    assert re.search(r"%.*\b(compute|work)\b", said)
    assert re.search(r"ringside \w+ .*ringside\.pb\.zst", said)


def test_no_progress_line_without_a_terminal(ringside, build):
    said = ringside.record(build("ending.c"), text=False).stderr
    assert b"\r" not in said and b"\x1b" not in said


@pytest.mark.parametrize("columns", [100, 40])
def test_the_progress_line_keeps_out_of_the_commands_way(ringside, build, columns):
    try:
        import pyte
    except ImportError:
        missing("python3-pyte")
    script = "seq 1 40; for n in 41 42 43 44; do $0 >/dev/null; printf $n; sleep 0.1; echo; done"
    with Terminal(columns) as terminal:
        recording = ringside.start("record", "--", "sh", "-c", script, build("ending.c"),
                                   **terminal.popen_options())
        written = terminal.read_until_end(recording)
    assert recording.returncode == 0

    screen = pyte.HistoryScreen(columns, Terminal.ROWS, history=1000)
    stream = pyte.Stream(screen)
    counts = []
    for piece in re.split("(?=\x1b)", written):
        stream.feed(piece)
        counts += re.findall(r"recording for .*: ([\d,]+) s", screen.display[-1])
    counts = [int(count.replace(",", "")) for count in counts]
    assert counts == sorted(counts) and len(set(counts)) >= 3, repr(written)

    scrolled = ["".join(row[x].data for x in range(columns)) for row in screen.history.top]
    lines = [line.strip() for line in (*scrolled, *screen.display)]
    assert lines[:44] == [str(n) for n in range(1, 45)]
    assert not [line for line in lines if "recording for" in line]
    assert re.findall(r"\x1b\[([\d;]*)r", written)[-1] == "", "the whole screen scrolls again"


def test_peak_memory_is_the_collectors_own(ringside):
    """getrusage() would report the peak of whoever started it."""
    ballast = b"x" * (200 << 20)
    assert 0 < ringside.record("true").info["collector_peak_rss_bytes"] < len(ballast)


def test_reports_are_suggested_only_for_a_file_that_they_read(ringside):
    assert "ringside top a.pb.gz" in ringside.run("record", "-o", "a.pb.gz", "true").stderr
    assert "ringside top" not in ringside.run("record", "-o", "a.svg", "true").stderr
