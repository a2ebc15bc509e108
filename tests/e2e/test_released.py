"""The promises of docs/interface.md, against what each release offered and wrote."""

import collections
import json

import pytest

from support import ROOT, released

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())
FIRST = ROOT / "tests/released/0.1.0"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_no_option_or_json_key_is_gone(release):
    promised = set((release / "interface.txt").read_text().splitlines())
    gone = sorted(promised - released.interface(release))
    assert promised and not gone, "\n".join(gone)


def test_the_keys_that_depend_on_the_machine_are_there(ringside, workdir):
    check = json.loads(ringside.run("doctor", "--json").stdout)["checks"][0]
    assert set(check) >= {"name", "status", "detail", "cure"}
    ringside.run("suite", "--dir", "out", "--list", "-", input="true")
    then, now = (json.loads((folder / "summary.json").read_text())
                 for folder in (FIRST / "suite", workdir / "out"))
    assert set(now) >= set(then) and set(now["counts"]) >= set(then["counts"])
    assert set(now["tests"][0]) >= set(then["tests"][0])


def test_an_option_is_spelled_alike_in_every_command():
    spellings, meanings = collections.defaultdict(set), collections.defaultdict(set)
    for text in released.helps().values():
        for letter, name, value in released.options(text):
            spellings[name].add((letter, value))
            meanings[letter or name].add(name)
    assert spellings["--output"] == {("-o", "FILE")}
    assert not {key: found for key, found in [*spellings.items(), *meanings.items()]
                if len(found) > 1}


def test_the_header_keeps_its_functions_and_numbers(runner, build):
    runner.run(build("released_header.c"))


@pytest.mark.parametrize("path", [path for release in RELEASES
                                  for path in released.stored_profiles(release)],
                         ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_profile_reads_as_it_always_did(path, workdir):
    rows = (line.split("\t") for line in (path.parent / "contents.txt").read_text().splitlines())
    expected = {key: json.loads(value) for name, key, value in rows if name == path.name}
    found = released.contents(path) | released.annotations_of(path, workdir / "copy.pb.zst")
    assert expected and {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize("name, selection, total", [
    ("heap.pb.zst", ["--type=alloc_space", "--label=allocation class=shapes::Circle"], 208_000),
    ("heap.pb.zst", ["--type=inuse_objects", "--label=allocation class=Brief"], 0),
    ("suite", ["--type=inuse_space", "--label=allocation class=shapes::Circle"], 208_000),
    ("api.pb.zst", ["--type=custom", "--label=test=first"], 700),
    ("ruby.pb.zst", ["--type=alloc_objects", "--label=allocation class=String",
                     "--focus=Cart#total"], pytest.approx(400_000, rel=0.1)),
    ("dotnet.pb.zst", ["--type=exceptions", "--label=exception type=Shop.OutOfStock"], 3000),
    ("dotnet.pb.zst", ["--type=lock_waits", "--focus=EnterMonitor"], 10),
    ("agent.pb.zst", ["--focus=^heavy$"], pytest.approx(300e6, rel=0.1)),
    ("rotated", ["--focus=^heavy$"], pytest.approx(1125e6, rel=0.15)),
])
def test_a_stored_profile_says_what_its_program_did(name, selection, total):
    assert released.report("top", FIRST / name, *selection)["total"] == total
