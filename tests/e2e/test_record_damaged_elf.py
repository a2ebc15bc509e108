"""A program can run although the parts of its file that only a profiler reads are damaged."""

import random
import re
import struct

import pytest

from support import need
from support.truth import assert_close, figures

SECTION_TABLE_OFFSET = 0x28


@pytest.fixture
def image(build):
    return bytearray(build("ending.c").read_bytes())


@pytest.fixture
def record_image(ringside, build, workdir):
    def record(image):
        program = workdir / "program"
        program.write_bytes(image)
        program.chmod(0o755)
        profile = ringside.record(build("account.c"), program)
        assert_close(profile.stacks(), {"cpu": ()}, figures(profile.stdout))
        return profile

    return record


@pytest.mark.parametrize("section", [".eh_frame", ".eh_frame_hdr", ".symtab", ".strtab",
                                     ".debug_info", ".debug_abbrev", ".debug_line"])
def test_a_section_of_noise(runner, build, image, record_image, section):
    table = runner.run(need("readelf"), "--wide", "--sections", build("ending.c")).stdout
    row = re.search(rf" {re.escape(section)} +\w+ +\w+ (\w+) (\w+)", table)
    offset, size = int(row[1], 16), int(row[2], 16)
    image[offset:offset + size] = random.Random(section).randbytes(size)
    stacks = record_image(image).stacks()
    if section.startswith(".debug"):
        assert stacks.share("main", "work") > 0.9, "the symbol table still has the names"


@pytest.mark.parametrize("damage", ["cut", "misplaced"])
def test_a_lost_section_table_is_reported(image, record_image, damage):
    if damage == "cut":
        del image[struct.unpack_from("<Q", image, SECTION_TABLE_OFFSET)[0] - 100:]
    else:
        struct.pack_into("<Q", image, SECTION_TABLE_OFFSET, 1 << 62)
    said = record_image(image).stderr
    assert re.search(r"/program\b.*damaged|damaged.*/program\b", said), said


def test_a_program_too_damaged_to_start(ringside, workdir, image):
    (workdir / "program").write_bytes(image[:100])
    (workdir / "program").chmod(0o755)
    assert "./program" in ringside.run("record", "--", "./program", status=126).stderr
