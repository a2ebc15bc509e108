"""The process and signal families on Debian's Linux 6.1, under qemu: `make test-old-kernel`.

That kernel can deliver a sample across exec, which newer ones hide.
"""

import os
import re
import shutil
import subprocess

import pytest

from support import ROOT, need
from support.awkward import UNSEEN_WITHOUT_PERF, Awkward, programs_of
from support.call_graph import output_of

SETTINGS = ("root-perf", "root-timer", "user-perf", "user-refused")
NAMES = programs_of("processes", "signals")
GUESTS = 2
# At 10 kHz an emulated processor would do little but take samples.
HZ = 1000


def install(root, program, path):
    """Copies a program into the guest's tree, with the libraries it needs."""
    libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for source, target in [(program, path), *((f, f) for f in re.findall(r"/\S+", libraries))]:
        copy = root / target.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)


def make_system(root, staged_command):
    """A guest's tree with a shell, a plain user and ringside, but no init."""
    for folder in ("dev", "etc", "proc", "sys", "tmp"):
        (root / folder).mkdir(parents=True)
    (root / "etc/passwd").write_text("root::0:0::/:/bin/sh\nuser::1000:1000::/:/bin/sh\n")
    (root / "etc/group").write_text("root::0:\nuser::1000:\n")
    install(root, need("dash"), "/bin/sh")
    install(root, need("busybox"), "/bin/busybox")
    for applet in set(output_of("busybox", "--list").split()) - {"sh", "busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    for product in (staged_command, *staged_command.parent.glob("libringside-*.so")):
        install(root, product, f"/ringside/{product.name}")
    install(root, output_of("gcc", "-print-file-name=libgcc_s.so.1").strip(),
            "/lib/x86_64-linux-gnu/libgcc_s.so.1")  # pthread_exit() loads it.


def make_root(root, staged_command, awkward):
    make_system(root, staged_command)
    (root / "hz").write_text(str(HZ))
    shutil.copy(ROOT / "tests/old_kernel/init", root)
    for name in (*NAMES, "foreign/static"):
        install(root, awkward(name), f"/awkward/{name}")


def boot(root, names, log):
    (root / "programs").write_text("".join(f"{name}\n" for name in names))
    archive = log.with_suffix(".cpio")
    subprocess.run(f"find . | {need('cpio')} --quiet -o -H newc -R 0:0 >{archive}", shell=True,
                   check=True, cwd=root)
    return subprocess.Popen(
        [need("qemu-system-x86_64"), "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2G",
         "-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{log}",
         "-kernel", os.environ["OLD_KERNEL"], "-initrd", archive,
         "-append", "console=ttyS0 quiet panic=-1 mitigations=off"], stdin=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def console(request, stage, staged_command, build):
    """All that the guests printed, after running the programs that were selected."""
    names = sorted({item.callspec.params["name"] for item in request.session.items
                    if item.originalname == "test_undisturbed"})
    # Emulated, the kernel engine needs most of a second to take a process over.
    awkward = Awkward(stage / "slower", build, "-DWORK_US=1500000L")
    make_root(stage / "guest", staged_command, awkward)
    logs = [stage / f"console-{index}" for index in range(GUESTS)]
    guests = [boot(stage / "guest", names[index::GUESTS], log) for index, log in enumerate(logs)]
    try:
        for guest in guests:
            guest.wait(3600)
    finally:
        for guest in guests:
            guest.kill()
    return "".join(log.read_text(errors="replace") for log in logs)


def test_it_is_debians_kernel(console):
    assert len(re.findall(r"kernel 6\.1\.\S+ paranoid 3\b", console)) == GUESTS, console
    assert console.count("\nfinished") == GUESTS, console[-2000:]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", NAMES)
def test_undisturbed(console, name, setting):
    line = re.search(rf"^result {name} {setting} (.*)", console, re.MULTILINE)
    assert line, "it did not run"
    result = re.match(r"status=0 output=ok work=(\d+) errors=(?!.*ld\.so)", line[1])
    assert result, line[1]
    if setting != "user-refused" or name not in UNSEEN_WITHOUT_PERF:
        # How much of it is seen depends on the emulator's speed.
        assert int(result[1]) > 0, line[1]
