"""Profile files: what other tools make of ours, what we make of theirs, and bad ones."""

import gzip
import json
import resource
import shutil
import subprocess

import pytest

from support import BUILD, ROOT, need
from support.pprof import Writer, field, go_top, varint
from support.programs import LIBRARY

FOLDED = "main;parse;read 3\nmain;r\u00e9sum\u00e9 \U0001f525(int, char) 5\nmain 1\n"
STACKS = {("main", "parse", "read"): 3, ("main", "r\u00e9sum\u00e9 \U0001f525(int, char)"): 5,
          ("main",): 1}


def zstd(data, *options):
    return subprocess.run([need("zstd"), "-c", *options], input=data, check=True,
                          stdout=subprocess.PIPE).stdout


def our_top(ringside, path, sample_type):
    report = json.loads(ringside.run("top", "--json", "--type", sample_type, path).stdout)
    return {row["name"]: (row["self"], row["total"]) for row in report["functions"]}


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.fixture
def recording(build, runner, workdir):
    """A file from ringside's own encoder, and the three frames of its journal."""
    runner.run(build("../bench/made_up_recording.c", *LIBRARY),
               "made", 1, 200, 900, 3)
    return workdir / "made.pb.zst", [(workdir / f"made.{n}").read_bytes() for n in range(3)]


@pytest.mark.parametrize("sample_type", ["cpu", "wall"])
def test_pprof_agrees_on_a_converted_file(ringside, runner, recording, sample_type):
    ringside.run("convert", recording[0], "-o", "out.pb.gz")
    ours = our_top(ringside, recording[0], sample_type)
    assert len(ours) > 20
    assert go_top(runner, "out.pb.gz", sample_type) == ours


def test_a_stored_file_expands_to_pprof(ringside, runner, workdir, recording):
    (workdir / "plain").write_bytes(zstd(recording[0].read_bytes(), "-d"))
    assert go_top(runner, "plain", "cpu") == our_top(ringside, recording[0], "cpu")
    assert "Type: cpu" in runner.run(need("go"), "tool", "pprof", "-top", "plain").stdout


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_every_prefix_of_a_journal_expands_to_pprof(ringside, runner, workdir, recording, frames):
    journal = b"".join(recording[1][:frames])
    (workdir / "journal").write_bytes(journal)
    (workdir / "plain").write_bytes(zstd(journal, "-d"))
    theirs = go_top(runner, "plain", "wall")
    assert theirs == our_top(ringside, "journal", "wall")
    assert sum(own for own, _ in theirs.values()) == 300 * frames * 1003009


@pytest.mark.parametrize("damage", [lambda frame: frame[:-9], lambda frame: bytes(len(frame))])
def test_a_cut_journal_gives_its_whole_frames(ringside, workdir, recording, damage):
    first, second, third = recording[1]
    (workdir / "journal").write_bytes(first + second + damage(third))
    run = ringside.run("info", "--json", "journal")
    assert json.loads(run.stdout)["samples"] == 600
    assert "warning: journal: " in run.stderr and "left out" in run.stderr


def test_a_version_1_file_reads_as_it_always_did(ringside):
    path = ROOT / "tests" / "data" / "version-1.pb.zst"
    info = ringside.read(path).info
    assert (info["samples"], info["engine"], info["metadata"]) == (40, "agent", {"version": "1.2"})
    assert (info["start"], info["duration_ns"]) == (1_800_000_000 * 10**9, 11 * 1003009)
    early = ringside.run("top", "--json", "--type=wall", "--to=+4.5ms", "--by=thread id", path)
    assert json.loads(early.stdout)["values"] == [
        {"value": str(thread), "total": 5 * 1003009} for thread in range(100, 104)]
    stacks = json.loads(ringside.run("top", "--json", "--stacks", path).stdout)["stacks"]
    assert stacks[0]["id"] == "8e9b564621e02f40206b79f7795c0072"


def test_a_profile_from_go_goes_in_and_out_unchanged(ringside, runner, workdir, recording):
    ringside.run("convert", recording[0], "-o", "ours.pb.gz")
    runner.run(need("go"), "tool", "pprof", "-proto", "-output=go.pb.gz", "ours.pb.gz")
    ringside.run("convert", "go.pb.gz", "go.pb.gz", "-o", "twice.pb.gz")
    once = go_top(runner, "go.pb.gz", "cpu")
    assert our_top(ringside, "go.pb.gz", "cpu") == once
    assert go_top(runner, "twice.pb.gz", "cpu") == {
        name: (2 * own, 2 * total) for name, (own, total) in once.items()}


@pytest.mark.parametrize("pack", [
    bytes, gzip.compress, zstd,
    lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]),
    lambda data: zstd(data[:9]) + zstd(data[9:]),
])
@pytest.mark.parametrize("is_pprof", [True, False])
def test_the_content_tells_the_format(ringside, workdir, pack, is_pprof):
    writer = Writer("samples/count")
    for frames, count in STACKS.items():
        writer.sample(";".join(frames), count)
    (workdir / "input.txt").write_bytes(pack(bytes(writer) if is_pprof else FOLDED.encode()))
    assert ringside.read("input.txt").stacks("samples") == STACKS


@pytest.mark.parametrize("text", [
    FOLDED.replace("\n", "\r\n").encode(),
    FOLDED.replace("\n", "\r").encode(),
    FOLDED.encode("utf-8-sig"),
    ("\n\n" + FOLDED.replace("\n", " \t\n\n")).encode(),
    ("# taken at 12\n" + FOLDED.strip().replace(" 3", "\t3.0")).encode(),
])
def test_folded_text_reads_however_it_was_saved(ringside, workdir, text):
    (workdir / "in.folded").write_bytes(text)
    assert ringside.read("in.folded").stacks("samples") == STACKS


def with_fields(extra, **options):
    writer = Writer("cpu/nanoseconds", **options).sample("main", 1)
    writer.fields += extra
    return bytes(writer)


def many_frames():
    """Small, but each of its frames stands for a thousand inlined ones."""
    location = field(4, {1: 9, 4: [{1: 1000}] * 1000})
    return with_fields(location + field(2, {1: varint(9) * 60000, 2: 1}))


def many_stacks():
    names = ";".join("abcdefghij" * 6000)
    return "".join(f"{n};{names} 1\n" for n in range(400)).encode()


BAD_FILES = {
    "it is empty": lambda: b"",
    "holds no stacks": lambda: b"\n\n",
    "line 2 is not a folded stack": lambda: b"main 1\nmain;work\n",
    "plain number (main;work 1200): 'main 1,500'": lambda: b"f 1\n" * 9 + b"main 1,500\n",
    "iconv -f UTF-16": lambda: FOLDED.encode("utf-16"),
    "folded stacks in UTF-8": lambda: FOLDED.encode("utf-16-be"),
    "perf script": lambda: b"2ELIFREP" + bytes(96),
    "ringside record -- PROGRAM": lambda: (BUILD / "ringside").read_bytes(),
    "it is JSON": lambda: gzip.compress(b'{"nodes": []}'),
    "not a profile": lambda: bytes(range(256)),
    "or it is damaged": lambda: with_fields(b"")[:-3],
    "gzip data is cut short": lambda: gzip.compress(with_fields(b""))[:-5],
    "zstd data has no end": lambda: zstd(with_fields(b"", version=1))[:-5],
    "format version 2": lambda: zstd(with_fields(field(2, 1), version=2)),
    "two profiles joined": lambda: 2 * zstd(with_fields(b"", version=1)),
    "string 99": lambda: with_fields(field(5, {1: 7, 2: 99})),
    "location 7": lambda: with_fields(field(2, {1: 7, 2: 1})),
    "function 7": lambda: with_fields(field(4, {1: 7, 4: {1: 7}})),
    "defined twice": lambda: with_fields(field(4, {1: 1})),
    "2 values for 1": lambda: with_fields(field(2, {2: [1, 2]})),
    "more than 2^63": lambda: with_fields(field(2, {2: 2**63 - 1})),
    "limit of 32 sample types": lambda: with_fields(field(1, [{1: 1}] * 32)),
    "deeper than the limit": lambda: with_fields(field(2, {1: varint(1) * 65537, 2: 1})),
    "a stack is deeper": lambda: b"f;" * 65537 + b" 1",
    "a name is longer": lambda: b"f" * 2**21 + b" 1",
    "limit of 8 MiB": lambda: with_fields(field(2, field(3, b"") * 10**6)),
    "distinct frames": many_frames,
    "the limit of": lambda: zstd(many_stacks()),
    "expands to more than": lambda: zstd(bytes(2**26)) * 32,
    "more than the limit of 256 MiB": lambda: gzip.compress(bytes(2**24), 1) * 128,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(ringside, workdir, message):
    (workdir / "bad").write_bytes(BAD_FILES[message]())
    run = ringside.run("top", "bad", status=2, preexec_fn=limit_memory)
    assert run.stderr.startswith("ringside: bad: ") and message in run.stderr
    assert not run.stdout


def test_an_endless_or_huge_input_is_refused(ringside, workdir):
    with open(workdir / "huge", "wb") as file:
        file.truncate(2**40)
    for path in "huge", "/dev/zero":
        assert "256 MiB" in ringside.run("top", path, status=2, preexec_fn=limit_memory).stderr


def test_the_deepest_stack_needs_no_deep_call_stack(ringside, workdir):
    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (2**18, 2**18))

    line = ";".join(["ping", "pong"] * 32768) + " 7\n"
    (workdir / "deep.folded").write_text(line)
    ringside.run("convert", "deep.folded", "-o", "deep.pb.zst", preexec_fn=small_stack)
    for report in ["top"], ["tree"], ["tree", "--callers"], ["top", "--stacks"], ["list", "ping"]:
        output = ringside.run(*report, "deep.pb.zst", "--focus=pong", preexec_fn=small_stack).stdout
        assert "ping" in output and len(output) < 200 * 65536
    assert ringside.run("convert", "deep.pb.zst", "-f", "folded", "-o", "-").stdout == line


def test_a_folder_skips_what_is_damaged_or_no_profile(ringside, workdir, recording):
    folder = workdir / "folder"
    (folder / "inner").mkdir(parents=True)
    assert "holds no profile" in ringside.run("info", folder, status=2).stderr
    (folder / "b.pb.zst").write_bytes(recording[0].read_bytes()[:-1])
    assert "none of the profiles" in ringside.run("info", folder, status=2).stderr
    for name in "a.pb.zst", "inner/c.PB.ZST", ".hidden.pb.zst", "summary.json":
        shutil.copy(recording[0], folder / name)
    run = ringside.run("info", "--json", folder)
    assert json.loads(run.stdout)["samples"] == 2 * 900
    assert run.stderr.count("\n") == 1 and f"skipping {folder}/b.pb.zst" in run.stderr


def test_convert_replaces_a_file_whole_or_not_at_all(ringside, workdir, recording):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    kept = workdir / "kept.folded"
    kept.write_text("before 1\n")
    kept.chmod(0o600)
    (workdir / "link.folded").symlink_to(kept)
    names = set(workdir.iterdir())
    # Python ignores SIGXFSZ, so the write fails as it would on a full disk.
    run = ringside.run("convert", recording[0], "-o", "link.folded", status=2,
                       preexec_fn=small_disk, restore_signals=False)
    assert "cannot write" in run.stderr
    assert (kept.read_text(), set(workdir.iterdir())) == ("before 1\n", names)
    ringside.run("convert", recording[0], "-o", "link.folded")
    assert "function_" in kept.read_text() and kept.stat().st_mode & 0o777 == 0o600
