"""Runs each cmocka program in this folder, as built plain and with the sanitizers."""

import subprocess

import pytest

from support import BUILD, ROOT, cpu

FOLDERS = {"plain": BUILD, "asan": BUILD / "asan", "tsan": BUILD / "tsan"}
NAMES = sorted(source.stem for source in (ROOT / "tests" / "unit").glob("*_test.c")
               if cpu.is_ours(source))
RUNS = [(name, flavour) for name in NAMES for flavour in FOLDERS
        if flavour != "tsan" or name in ("ring_test", "reading_test")]


@pytest.mark.parametrize("name, flavour", RUNS)
def test_unit(name, flavour):
    program = FOLDERS[flavour] / "tests" / "unit" / name
    assert program.exists(), "`make test` builds this program"
    # Older sanitizer runtimes crash at random under a newer kernel's wider address randomization.
    fixed_layout = [] if flavour == "plain" else ["setarch", "--addr-no-randomize"]
    done = subprocess.run([*fixed_layout, program], cwd=ROOT, timeout=300)
    assert done.returncode == 0
