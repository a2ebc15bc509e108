"""perf's own files as input, as the real perf writes them."""

import gzip
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from support import PROGRAMS, need, need_root, on_one_core, wait_until
from support.perf import largest_gap, perf_report, top_report

FRAME_POINTERS = ("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")
DWARF = "--call-graph=dwarf"
KINDS = {
    "frame pointers": ["-g"],
    "dwarf": [DWARF],
    "no call graph": [],
    "compressed": [DWARF, "-z"],
    "ids in mappings": [DWARF, "--buildid-mmap"],
    "other fields": [DWARF, "--sample-cpu", "--raw-samples", "--data", "--intr-regs", "--weight"],
}
WORK = {"heavy", "in_thread", "in_child", "after_exec"}


@pytest.fixture
def subject(build, workdir):
    return pathlib.Path(shutil.copy(build("perf_subject.c", *FRAME_POINTERS), workdir / "subject"))


@pytest.fixture(autouse=True)
def root_with_own_cache(workdir, monkeypatch):
    need_root()  # For the kernel's frames, and for rings so large that a busy perf loses nothing.
    monkeypatch.setenv("HOME", str(workdir))


def perf_words(*options, event="cpu-clock", cache=False):
    """Filling the cache takes perf longer than all else."""
    return [need("perf"), "record", "--quiet", "--no-bpf-event", "--mmap-pages=8M",
            "--output=perf.data", f"--event={event}", *([] if cache else ["--no-buildid-cache"]),
            *options]


def record(runner, *options, command=("./subject",), **how):
    runner.run(*perf_words(*options, **how), "--", *command)
    return runner.folder / "perf.data"


def script(runner, *options):
    path = runner.folder / "perf.txt"
    path.write_text(runner.run("perf", "script", "--input=perf.data", *options).stdout)
    return path


def periods(runner):
    return [int(word) for word in runner.run("perf", "script", "-G", "-Fperiod").stdout.split()]


def names(profile, sample_type="cpu"):
    return {frame for frames in profile.stacks(sample_type) for frame in frames}


@pytest.mark.parametrize("kind", KINDS)
def test_every_sample_is_read_with_its_stack(ringside, runner, subject, kind):
    profile = ringside.read(record(runner, *KINDS[kind]))
    stacks, perfs = profile.stacks(), periods(runner)
    assert (profile.info["samples"], stacks.total()) == (len(perfs), sum(perfs))
    assert WORK <= names(profile)
    assert (profile.info["processes"], profile.info["threads"]) == (2, 3)
    assert profile.stacks("cpu", "thread name=the helper 2").share("in_thread") > 0.5
    assert stacks.through("heavy", "spin").total() > 0.8 * stacks.through("heavy").total()
    if DWARF in KINDS[kind]:
        for name in WORK - {"in_thread"}:
            assert stacks.through(name) == stacks.through("_start", "main", name)
        assert stacks.through("in_thread") == stacks.through("run_thread", "in_thread")
    elif KINDS[kind]:
        assert stacks.through("heavy", "spin").share("main", "heavy") > 0.9
    else:
        assert not stacks.through("main", "heavy")


def test_top_agrees_with_perf_report_on_a_real_program(ringside, runner):
    path = record(runner, f"{DWARF},32768", "--freq=997",
                  command=[need("sqlite3"), ":memory:", f".read {PROGRAMS / 'workload.sql'}"])
    ours, perfs = top_report(ringside, path), perf_report(runner, path)
    library = next(binary for binary, name in perfs if name == "sqlite3VdbeExec")
    assert ours.total() == perfs.total()
    assert largest_gap(ours, perfs, library)[0] < 1
    assert ringside.read(path).stacks().share("__libc_start_main") > 0.95


def test_kernel_frames_are_named_only_for_the_same_kernel(ringside, runner, subject, workdir):
    path = record(runner, DWARF, cache=True)
    stacks = ringside.read(path).stacks()
    assert stacks.through("main", "calls_kernel", "do_syscall_64")

    ours = re.search(r"(\w+) \[kernel", runner.run("perf", "buildid-list").stdout)[1]
    other = "ab" * 20
    path.write_bytes(path.read_bytes().replace(bytes.fromhex(ours), bytes.fromhex(other)))
    assert "kernel's frames have no names" in ringside.run("top", path).stderr
    unnamed = ringside.read(path).stacks()
    assert unnamed.through("calls_kernel", "[kernel]") and not unnamed.through("do_syscall_64")

    # The cache's list is of a start at which the kernel lay elsewhere.
    listed = (workdir / ".debug/.build-id" / ours[:2] / ours[2:] / "kallsyms").read_text()
    cached = workdir / ".debug/.build-id/ab" / other[2:] / "kallsyms"
    cached.parent.mkdir(parents=True)
    cached.write_text("".join(f"{max(int(line[:16], 16) - 2**21, 0):016x}{line[16:]}\n"
                              for line in listed.splitlines()))
    assert ringside.read(path).stacks().through("do_syscall_64").total() \
        == stacks.through("do_syscall_64").total()


def test_each_event_is_a_sample_type(ringside, runner, subject):
    path = record(runner, "-g", event="page-faults/period=1/,cpu-clock,task-clock,dummy")
    for profile in ringside.read(path), ringside.read(script(runner)):
        assert {kind["name"]: kind["unit"] for kind in profile.info["types"]} \
            in [{"page_faults": "count", "cpu": "nanoseconds", second: "nanoseconds"}
                for second in ("task-clock", "cpu-clock")]
        assert profile.stacks("page_faults").where(lambda f: f[-1] == "faults").total() == 500
        assert profile.stacks("cpu").share("heavy") > 0.2


def test_a_group_that_its_leader_samples(ringside, runner, subject):
    profile = ringside.read(record(runner, "-g", event="{page-faults/period=1/,cpu-clock}:S"))
    assert profile.stacks("page_faults").where(lambda f: f[-1] == "faults").total() == 500
    assert profile.stacks("cpu").total() > 60e6


def test_every_report_works_without_cpu_time(ringside, runner, subject, workdir):
    path = record(runner, DWARF, "--count=1", event="page-faults")
    for source in path, script(runner, "--no-inline"):
        assert ringside.run("top", source).stdout.startswith("page_faults: ")
        for report in ["top"], ["tree"], ["top", "--stacks"], ["top", "--by=time"]:
            assert "faults" in ringside.run(*report, source).stdout.split("\n", 1)[1]
        assert "the helper 2" in ringside.run("top", source, "--by=thread name").stdout
        ringside.run("diff", source, source)
        for name in "a.html", "a.svg", "a.pb.gz", "a.speedscope.json", "a.pb.zst":
            ringside.run("convert", source, "-o", name)
        ringside.run("convert", source, "--format=firefox", "-o", "a.json")
        assert ringside.read(workdir / "a.pb.zst").stacks("page_faults") \
            == ringside.read(source).stacks("page_faults")
    assert "memory[i * page] = 1" in ringside.run("list", "^faults$", path).stdout


def test_a_range_of_time_splits_the_samples(ringside, runner, subject):
    path = record(runner, "-g", "--clockid=monotonic", command=["./subject", "--token=SECRET"])
    whole = ringside.read(path)
    start = whole.info["start"]
    os.utime(path, (start / 1e9 + 3600,) * 2)
    assert ringside.read(path).info["start"] == start, "perf's own date comes before the file's"
    assert whole.info["facts"]["command"] == "./subject …"
    parts = [ringside.run("convert", path, edge, "+20ms", "-f", "folded", "-o", "-").stdout
             for edge in ("--to", "--from")]
    assert parts[0] and "after_exec" not in parts[0] and "after_exec" in parts[1]
    assert whole.stacks().parse("".join(parts)) == whole.stacks()


def test_a_process_that_was_running_already(ringside, runner):
    target = runner.start("sh", "-c", "echo ready; while :; do :; done")
    assert target.stdout.readline() == "ready\n"
    profile = ringside.read(record(runner, DWARF, f"--pid={target.pid}", command=["sleep", "0.2"]))
    assert profile.stacks("cpu", "process name=sh").share("__libc_start_main") > 0.9
    assert "command" not in profile.info["facts"]


def test_a_pipe_and_a_compressed_copy(ringside, runner, subject, workdir):
    with open(workdir / "perf.data", "wb") as file:
        runner.run(*perf_words(DWARF), "--output=-", "./subject", stdout=file)
    stacks = ringside.read(workdir / "perf.data").stacks()
    assert stacks.total() == sum(periods(runner)) and stacks.through("main", "after_exec")
    feeder = runner.start("cat", "perf.data")
    piped = ringside.run("convert", "-", "-f", "folded", "-o", "-", stdin=feeder.stdout)
    assert stacks.parse(piped.stdout) == stacks and not piped.stderr
    (workdir / "copy").write_bytes(gzip.compress((workdir / "perf.data").read_bytes(), 1))
    assert ringside.read(workdir / "copy").stacks() == stacks


@pytest.mark.parametrize("options", [[], ["-z"]], ids=["plain", "compressed"])
def test_a_file_that_is_cut_gives_what_came_before(ringside, runner, subject, options):
    # On one CPU, no sample comes before the mappings that it needs.
    one_cpu = runner.under(*on_one_core())
    path = record(one_cpu, DWARF, *options)
    whole, data = ringside.read(path).stacks(), path.read_bytes()
    start, size = (int.from_bytes(data[at:at + 8], "little") for at in (40, 48))
    path.write_bytes(data[:start + size * 9 // 10])
    assert "it is cut short" in ringside.run("top", path).stderr
    part = ringside.read(path).stacks()
    assert part.through("main", "heavy") and part < whole
    path.write_bytes(data[:start + 100])
    assert "cut short before its first sample" in ringside.run("top", path, status=2).stderr


def test_a_file_that_perf_is_still_writing(ringside, runner, subject, workdir):
    perf = runner.start(*perf_words(DWARF, "--mmap-pages=512K"), "--", "sh", "-c",
                        "./subject; echo done; read line", stdin=subprocess.PIPE)
    assert perf.stdout.readline() == "done\n"
    wait_until(lambda: (workdir / "perf.data").stat().st_size > 200_000, "perf to write")
    assert "perf is still writing it" in ringside.run("top", "perf.data").stderr
    assert ringside.read(workdir / "perf.data").stacks().through("_start", "main")


def test_a_binary_is_found_by_its_build_id(ringside, runner, subject, build, workdir):
    path = record(runner, DWARF, "--all-user", cache=True)
    stacks = ringside.read(path).stacks()
    (workdir / "kept").mkdir()
    subject.rename(workdir / "kept/subject")
    shutil.copy(build("perf_subject.c", *FRAME_POINTERS, "-DHEAVY=other"), subject)
    assert ringside.read(path).stacks() == stacks, "perf's cache has it"
    assert "sink += i" in ringside.run("annotate", path, "heavy").stdout

    shutil.rmtree(workdir / ".debug")
    assert f"names are missing for {subject}: no file with" in ringside.run("top", path).stderr
    assert not {"other", *WORK} & names(ringside.read(path))
    given = ringside.run("annotate", path, "heavy", "--binary", "kept/subject")
    assert "sink += i" in given.stdout and not given.stderr
    ringside.run("convert", path, "-o", "unnamed.pb.zst")
    assert "heavy" in ringside.run("top", "unnamed.pb.zst", "--debug-dir=kept").stdout
    found = ringside.run("convert", path, "--debug-dir=kept", "-f", "folded", "-o", "-")
    assert stacks.parse(found.stdout) == stacks and not found.stderr


@pytest.mark.parametrize("how", ["cp other subject", "rm subject; cp -p other subject",
                                 "mv other subject"])
def test_without_a_build_id_another_file_gives_no_names(ringside, runner, subject, build, how):
    shutil.copy(build("perf_subject.c", *FRAME_POINTERS, "-DHEAVY=other"), subject.parent / "other")
    path = record(runner, "--no-buildid")
    assert WORK <= names(ringside.read(path))
    runner.run("sh", "-c", f"sleep 0.02; {how}")
    assert "record with --buildid-mmap" in ringside.run("top", path).stderr
    assert not {"other", *WORK} & names(ringside.read(path))


@pytest.mark.parametrize("then, named", [("", set()), ("./subject again", {"after_exec"})])
def test_a_binary_that_is_replaced_while_perf_runs(ringside, runner, subject, build, then, named):
    """perf then notes the second build's id for the first one's samples."""
    shutil.copy(build("perf_subject.c", *FRAME_POINTERS, "-DHEAVY=other"), subject.parent / "other")
    path = record(runner, command=["sh", "-c", f"./subject; mv other subject; {then}"])
    assert {"other", *WORK} & names(ringside.read(path)) == named


@pytest.mark.parametrize("graph", ["-g", DWARF])
def test_generated_code_is_named_by_its_perf_map(ringside, runner, subject, workdir, graph):
    listing = runner.run(*perf_words(graph), "./subject", "generated").stdout.strip()
    try:
        for path in workdir / "perf.data", script(runner, "--no-inline"):
            assert ringside.read(path).stacks().share("made at run time") > 0.5
    finally:
        os.unlink(listing)


SCRIPTS = [[], ["--header"], ["--ns", "-F+pid,+cpu,+misc"], ["--show-mmap-events",
           "--show-task-events"], ["-F-time"], ["-F-dso,-symoff"], ["-G"]]


@pytest.mark.parametrize("graph", [["-g"], []], ids=["call graph", "none"])
def test_the_text_of_perf_script(ringside, runner, subject, graph):
    whole = ringside.read(record(runner, "--sample-cpu", *graph)).stacks()

    def own(stacks, name):
        inlined = "spin", "thread_microseconds"
        return stacks.where(lambda path: [f for f in path if f not in inlined][-1] == name).total()

    for options in SCRIPTS:
        path = script(runner, *options)
        run = ringside.run("convert", path, "-f", "folded", "-o", "-")
        stacks = whole.parse(run.stdout)
        assert not run.stderr and stacks.total() == whole.total(), options
        assert all(own(stacks, name) == own(whole, name) > 0 for name in WORK), options
        assert ringside.read(path).stacks("cpu", "thread name=the helper 2").through("in_thread")
    for fields in "comm,pid,tid,time,event,ip,sym,dso", "ip,sym,dso":
        counted = ringside.read(script(runner, "-F", fields)).stacks("samples")
        assert counted.total() == len(periods(runner)) and counted.through("heavy"), fields


def test_the_text_has_inlined_calls_and_lines(ringside, runner, subject):
    record(runner, DWARF, "--all-user", "--freq=300", command=["./subject", "again"])
    for options in [], ["-F+srcline", "--full-source-path"]:
        path = script(runner, *options)
        assert ringside.read(path).stacks().share("main", "after_exec", "spin") > 0.5
        assert ("-F +srcline" in ringside.run("list", "spin", path).stdout) == (not options)
    assert "sink += i" in ringside.run("list", "spin", path).stdout
    assert "give the perf.data" in ringside.run("annotate", path, "after_exec", status=2).stderr


def test_what_cannot_be_read_says_why(ringside, runner, subject):
    record(runner, event="alignment-faults", command=["true"])
    assert "it holds no samples" in ringside.run("top", "perf.data", status=2).stderr
    runner.run(*perf_words("--threads"), "--output=parts", "./subject", "again")
    for path in "parts", "parts/data":
        assert "perf record --threads" in ringside.run("top", path, status=2).stderr
