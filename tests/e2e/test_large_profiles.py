"""Whatever ringside writes it reads, and a small file still cannot ask for much."""

import gzip
import json
import resource
import subprocess

import pytest

from support import need
from support.pprof import Writer, field, varint
from support.programs import LIBRARY

REQUESTS = 800_000


def within(mebibytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)}


def top(ringside, *arguments, mebibytes=1024):
    return json.loads(ringside.run("top", "--json", *arguments, **within(mebibytes)).stdout)


def zstd(data):
    return subprocess.run([need("zstd"), "-c"], input=data, check=True,
                          stdout=subprocess.PIPE).stdout


def test_a_label_value_for_each_of_800_000_requests(ringside, build):
    path = ringside.record(build("trace_ids.c"), REQUESTS, 1, options=["--mode=custom"]).path
    assert top(ringside, path, mebibytes=400)["total"] == REQUESTS
    ringside.run("convert", path, "-o", "again.pb.gz", **within(1024))
    assert top(ringside, "again.pb.gz", "--label=request=request-7")["total"] == 1
    ringside.run("view", path, "-o", "page.html", **within(1536))


@pytest.mark.parametrize("shape, count, name", [
    ("threads", 1_100_000, "p.pb.zst"),
    ("markers", 4_200_000, "p.pb.zst.part"),
    ("stacks", 1100, "p.pb.zst"),
    ("texts", 300, "p.pb.zst"),
    ("texts", 300, "p.pb.gz"),
])
def test_a_profile_that_is_large_in_one_way(ringside, runner, build, shape, count, name):
    runner.run(build("large_profile.c", *LIBRARY), shape, count, name)
    ringside.run("convert", name, "--ignore=main", "-o", "none.pb.zst", **within(1024))
    assert json.loads(ringside.run("info", "--json", name).stdout)["types"][0]["total"] == count


def test_release_0_1_0_wrote_any_size_as_one_gzip_member(ringside, workdir):
    writer = Writer("cpu/nanoseconds", version=1).sample("main", 5)
    with gzip.open(workdir / "old.pb.gz", "wb", compresslevel=1) as file:
        file.write(writer.save(workdir / "old.pb").read_bytes())
        for _ in range(260):
            file.write(field(2007, bytes(2**20)))
    assert top(ringside, "old.pb.gz")["total"] == 5


def test_folded_stacks_of_more_than_256_mib(ringside, workdir):
    writer = Writer("samples/count").sample("f" * 100_000, 0)
    for depth in range(1, 75):
        writer.fields += field(2, {1: varint(1) * depth, 2: 1})
    ringside.run("convert", writer.save(workdir / "in.pb"), "-o", "out.folded")
    assert (workdir / "out.folded").stat().st_size > 256 << 20
    assert top(ringside, "out.folded")["total"] == 74
    (workdir / "out.folded").unlink()


def test_a_command_line_of_more_than_a_mebibyte(ringside):
    words = ["x" * 100_000] * 12
    profile = ringside.record("true", *words, options=["--keep-arguments"])
    assert profile.info["facts"]["command"] == " ".join(["true", *words])[:2**20]


def test_release_0_1_0_stored_such_a_line_whole(ringside, workdir):
    writer = Writer("cpu/nanoseconds", version=1).sample("main", 5)
    writer.fields += field(2003, {1: writer.string("command"), 2: writer.string("x" * 2**21)})
    assert top(ringside, writer.save(workdir / "old.pb"))["total"] == 5


@pytest.mark.parametrize("name", [b"\xff" * 2**20, b"\x01" * 2**20], ids=["invalid", "control"])
@pytest.mark.parametrize("output", ["out.pb.zst", "out.folded"])
def test_a_name_that_grows_when_it_is_written(ringside, workdir, name, output):
    Writer("samples/count").sample(name.decode(errors="surrogateescape"), 5).save(workdir / "in.pb")
    ringside.run("convert", "in.pb", "-o", output)
    assert top(ringside, output)["total"] == 5


def test_inlined_calls_cannot_make_folded_stacks_too_deep(ringside, workdir):
    writer = Writer("samples/count").sample("leaf", 0)
    writer.fields += field(4, {1: 9, 4: [{1: 1000}] * 5}) + field(2, {1: varint(9) * 16000, 2: 5})
    ringside.run("convert", writer.save(workdir / "in.pb"), "-o", "out.folded")
    (frames, value), = ringside.read("out.folded").stacks("samples").items()
    assert (frames[0], frames[-1], len(frames), value) == ("[truncated]", "leaf", 65536, 5)


def test_a_small_file_that_poses_as_ours_is_refused(ringside, workdir):
    start = zstd(bytes(Writer("cpu/nanoseconds", version=1).sample("main", 1)))
    markers = zstd(field(2010, {1: 1}) * 10**6)
    (workdir / "bad").write_bytes(start + markers * 40)
    said = ringside.run("convert", "bad", "-o", "out.pb.zst", status=2, **within(1024)).stderr
    assert "of memory for a file of its size" in said
