"""A profile from each CPU is named and annotated on this one. llvm-objdump is the judge."""

import json
import re
import shutil
import struct

import pytest

from support import cpu, need

BASE = 0x7F0000000000
MULTIPLY = {"aarch64": "mul", "x86_64": "imul"}


def perf_data(machine, library, build_id, chains):
    """What `perf record -g --buildid-mmap` writes there for these addresses, innermost first."""
    def record(kind, flags, body):
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, flags, 8 + len(body)) + body

    user, has_build_id, with_ip_tid_chain_period, user_context, arch = 2, 1 << 14, 0x123, -512, 6
    data = record(10, user | has_build_id, struct.pack(
        "<IIQQQB3x20sII", 7, 7, BASE, 1 << 20, 0, len(build_id), build_id, 5, 2
    ) + bytes(library) + b"\0")
    for chain in chains:
        data += record(9, user, struct.pack(
            f"<QIIQQq{len(chain)}Q", BASE + chain[0], 7, 7, 10**6, len(chain) + 1, user_context,
            *(BASE + address for address in chain)))
    event = struct.pack("<IIQQQ96x16x", 1, 128, 0, 10**6, with_ip_tid_chain_period)
    start = 104 + len(event)
    return (struct.pack("<8s9Q24x", b"PERFILE2", 104, len(event), 104, len(event), start,
                        len(data), 0, 0, 1 << arch) + event + data
            + struct.pack("<QQI64s", start + len(data) + 16, 68, 64, machine.encode()))


class Foreign:
    """A library, its instructions by function, and a perf.data of it."""

    def __init__(self, runner, build, machine, flags):
        self.machine, self.library = machine, runner.folder / "libother.so"
        shutil.copy(build("freestanding.c", f"--target={machine}-linux-gnu", "-shared", "-fPIC",
                          "-nostdlib", "-fuse-ld=lld", "-Wl,--build-id=sha1,--no-rosegment",
                          *flags, compiler="clang"), self.library)
        listing = runner.run(need("llvm-objdump"), "-d", "--no-show-raw-insn", self.library).stdout
        self.code = {name: [(int(address, 16), text)
                            for address, text in re.findall(r"^ +(\w+):\s+(.*)", body, re.M)]
                     for name, body in re.findall(r"<(.*)>:\n((?:.+\n)*)", listing)}
        notes = runner.run(need("readelf"), "-n", self.library).stdout
        outer, inner = self.after_call("exported"), self.after_call("hidden_loop")
        self.hot = next(address for address, text in self.code["hidden_loop"]
                        if text.startswith(MULTIPLY[machine]))
        stub = next(int(target, 16) for _, text in self.code["hidden_loop"]
                    for target in re.findall(r"^(?:bl|callq)\s+0x(\w+)", text))
        (runner.folder / "perf.data").write_bytes(perf_data(
            machine, self.library, bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1]),
            3 * [(self.hot, outer)] + [(stub + 4, inner, outer)]))

    def after_call(self, function):
        code = self.code[function]
        return next(after for (_, text), (after, _) in zip(code, code[1:])
                    if text.split()[0] in ("bl", "callq"))


@pytest.fixture(params=[*((name, ()) for name in cpu.ALL),
                        ("aarch64", ("-mbranch-protection=standard", "-Wl,-z,pac-plt"))],
                ids=[*cpu.ALL, "aarch64-signed"])
def foreign(request, runner, build):
    return Foreign(runner, build, *request.param)


def own_shares(ringside, *arguments):
    report = json.loads(ringside.run("top", "--json", *arguments).stdout)
    return {row["name"]: row["self"] / 4e6 for row in report["functions"]}


def test_it_is_named_at_once_or_later(ringside, workdir, foreign):
    named = own_shares(ringside, "perf.data")
    assert named == {"exported": 0, "hidden_loop": 0, "mix": 0.75, "imported@plt": 0.25}
    facts = json.loads(ringside.run("info", "--json", "perf.data").stdout)["facts"]
    assert facts["architecture"] == foreign.machine
    (workdir / "elsewhere").mkdir()
    foreign.library.rename(workdir / "elsewhere/libother.so")
    ringside.run("convert", "perf.data", "-o", "unnamed.pb.zst")
    assert "hidden_loop" not in own_shares(ringside, "unnamed.pb.zst")
    assert own_shares(ringside, "unnamed.pb.zst", "--debug-dir", "elsewhere") == named


def test_its_instructions_have_their_costs_jumps_and_callees(ringside, foreign):
    function, = json.loads(
        ringside.run("annotate", "--json", "^hidden_loop$", "perf.data").stdout)["functions"]
    ours = {int(each["address"], 16): each for each in function["instructions"]}
    theirs = dict(foreign.code["hidden_loop"])
    assert list(ours) == list(theirs)[:len(ours)] and "ret" in ours[max(ours)]["text"]
    assert {address for address, each in ours.items() if each["self"]} == {foreign.hot}
    assert ours[foreign.hot]["text"].startswith(MULTIPLY[foreign.machine])
    targets = {address: int(match[1], 16) for address in ours
               if (match := re.search(r"0x(\w+) <", theirs[address]))}
    assert len(targets) >= 2
    assert targets == {address: int(each["target"], 16) for address, each in ours.items()
                       if each.get("target")}
    assert sum("imported@plt" in json.dumps(each) for each in ours.values()) == 1
