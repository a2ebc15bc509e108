"""A rotation folder: retention, sharing, crashes, disks that fail, and reading it."""

import datetime
import os
import pathlib
import random
import re
import shutil
import signal
import statistics
import time

import pytest

from support import need, noisy, wait_until
from support.processes import finish
from support.rotation import FOREVER, Folder, Service, period_name, start_of
from support.targets import status_field

# `make soak` raises these.
KILLS = int(os.environ.get("ROTATION_KILLS", 4))
ROTATIONS = int(os.environ.get("ROTATION_SOAK", 150))
# Such short periods would lower the rates, and leave too few samples for a close total.
EXACT = "--hz 997 --max-overhead none"


def assert_adds_up(folder, *truths):
    used = sum(truth["total"] for truth in truths)
    total = folder.read().stacks().total()
    with noisy():
        assert total == pytest.approx(used, rel=0.02, abs=30e6 * len(truths))


def test_retention_deletes_only_what_rotation_wrote(folder, steady):
    old = period_name(datetime.datetime(2001, 1, 1), 1000)
    (folder.path / "saved").mkdir(parents=True)
    others = [folder.path / name for name in (
        "ringside.pb.zst", "notes", f"saved/{old}", f"copy-{old}", f"{old}.bak", old.upper(),
        old.replace("0101T", "0230T"), old.replace("_00000000", ""), ".ringside-1-2.tmp")]
    for other in others:
        other.write_text("mine")
    others.append(folder.path / old.replace("00.pb", "01.pb"))
    others[-1].symlink_to("notes")
    (folder.path / old).write_text("an earlier run's")
    folder.record("--rotate 20ms --keep-files 3 --keep-age 1d --keep-size 1M", steady, 300)
    assert all(other.read_text() == "mine" for other in others)
    ours = set(folder.finished()) - set(others)
    assert len(ours) == 3 and all(start_of(path).year > 2001 for path in ours)


def test_files_grow_old_during_a_pause(folder, steady):
    service = folder.start("--rotate 1h --keep-age 500ms", steady, FOREVER)
    service.signal(signal.SIGUSR2)
    wait_until(folder.finished, "the pause")
    wait_until(lambda: not folder.finished(), "the file to expire")


def test_a_file_that_outgrows_the_budget_is_finished_early(folder, steady):
    service = folder.start("--rotate 1h --keep-size 32K --hz 5k --max-overhead none",
                           steady, FOREVER)
    wait_until(folder.finished, "an early rotation")
    service.stop()
    assert folder.size() <= 32 << 10


def test_a_command_that_cannot_start_displaces_nothing(folder, steady):
    folder.record("--rotate 1h", steady, 10)
    before = list(folder.path.iterdir())
    folder.ringside.run("record", "--dir", folder.path, "--rotate=1h", "--keep-files=1", "--",
                        "./missing", status=127)
    assert list(folder.path.iterdir()) == before


def test_two_collectors_share_a_folder(folder, steady):
    slow, fast = (folder.start(f"--rotate {period} {EXACT}", steady, 700)
                  for period in ("1h", "30ms"))
    assert_adds_up(folder, slow.wait(), fast.wait())
    assert "killed" not in folder.ringside.run("info", folder.path).stdout


def test_two_collectors_share_a_budget(folder, steady):
    services = [folder.start("--rotate 20ms --keep-size 24K", steady, 600) for _ in range(2)]
    while any(service.process.poll() is None for service in services):
        assert folder.size() <= 24 << 10
        time.sleep(0.002)
    for service in services:
        service.wait()
        assert "warning" not in service.stderr and "deleted" in service.stderr


def test_reading_while_it_rotates_sees_each_sample_once(folder, steady):
    service = folder.start(f"--rotate 10ms {EXACT}", steady, FOREVER)
    wait_until(folder.finished, "the first file")
    totals = [folder.read().stacks().total() for _ in range(15)]
    truth = service.stop()
    assert totals == sorted(totals) and totals[-1] <= 1.02 * truth["total"] + 30e6


def test_sigkill_loses_two_seconds_at_most_and_the_next_run_tidies_up(folder, steady):
    service = folder.start("--rotate 1h", steady, FOREVER)
    time.sleep(2.5)
    killed_at = time.time()
    service.kill()
    assert folder.open() and killed_at - folder.read().info["end"] / 1e9 < 2
    recorded = folder.read().stacks().total()
    with folder.open()[0].open("ab") as file:
        file.write(b"\x28\xb5\x2f\xfd\x04")  # the start of a frame, as a power cut may leave it
    (folder.path / ".ringside-0123abcd.new").write_text("half a file")
    folder.record("--rotate 1h", steady, 10)
    assert sorted(folder.path.iterdir()) == folder.finished()
    first = folder.ringside.run("info", folder.finished()[0])
    assert "was killed" in first.stdout and not first.stderr
    assert folder.ringside.read(folder.finished()[0]).stacks().total() == recorded > 0


def test_sigkill_at_random_moments(folder, steady):
    chance = random.Random(5)
    for _ in range(KILLS):
        period = chance.choice(["10ms", "50ms", "1s"])
        service = folder.start(f"--rotate {period} --keep-files 200", steady, FOREVER, 1, "churn")
        wait_until(lambda: folder.open() or folder.finished(), "the very first file")
        time.sleep(chance.choice([0.03, 0.3, 1.2]) * chance.random())
        service.kill()
        assert "skipping" not in folder.ringside.run("top", folder.path).stderr
    folder.record("--rotate 1h", steady, 10)
    assert sorted(folder.path.iterdir()) == folder.finished()
    assert not folder.ringside.run("top", folder.path).stderr


def test_soak(folder, steady):
    budget = 64 << 10
    service = folder.start(f"--rotate 10ms --keep-size 64K {EXACT}", steady, FOREVER, 1, "churn")
    pid, seen, readings = service.process.pid, set(), []
    while len(seen) < ROTATIONS:
        assert service.process.poll() is None and folder.size() <= budget
        seen.update(folder.finished())
        readings.append((int(status_field(pid, "RssAnon")), len(os.listdir(f"/proc/{pid}/fd"))))
        time.sleep(0.003)
    service.stop()
    assert "warning" not in service.stderr
    third = len(readings) // 3
    (memory, descriptors), (later_memory, later_descriptors) = (
        [statistics.median(column) for column in zip(*part)]
        for part in (readings[third:2 * third], readings[2 * third:]))
    print(f"{len(seen)} rotations: {memory} then {later_memory} KiB, "
          f"{descriptors} then {later_descriptors} descriptors")
    # A short run is still loading debug information.
    assert later_memory <= memory + (1024 if ROTATIONS >= 1000 else 16384)
    assert later_descriptors <= descriptors + 10


class SmallDisk:
    """A recording in a mount namespace of its own, onto a real file system of 256 KiB."""

    def __init__(self, ringside, options, *command):
        (ringside.runner.folder / "disk").mkdir()
        self.service = Service(ringside.runner.start(
            need("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c",
            'mount -t tmpfs -o size=256k none disk && exec "$@"', "sh",
            ringside.path, "record", "--dir", "disk/profiles", *options.split(), "--", *command))
        # Through this, the file system outlives its namespace.
        self._root = os.open(f"/proc/{self.service.process.pid}/cwd/disk", os.O_RDONLY)
        self.path = pathlib.Path(f"/proc/{os.getpid()}/fd/{self._root}")
        self.folder = Folder(ringside, self.path / "profiles")

    def fill(self):
        """Also takes what the collector frees, until that has said that it cannot go on."""
        stderr = self.service.process.stderr
        os.set_blocking(stderr.fileno(), False)
        with (self.path / "ballast").open("wb", buffering=0) as ballast:
            def is_full():
                with pytest.raises(OSError):
                    while ballast.write(bytes(4096)):
                        pass
                return stderr.readline()

            warning = wait_until(is_full, "a warning")
        os.set_blocking(stderr.fileno(), True)
        assert "No space left" in warning

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._root)


def test_a_full_disk_that_comes_back_loses_nothing(ringside, steady):
    with SmallDisk(ringside, f"--rotate 200ms {EXACT}", steady, FOREVER) as disk:
        disk.folder.await_finished(1)
        disk.fill()
        time.sleep(1)
        (disk.path / "ballast").unlink()
        disk.folder.await_finished(6)
        assert_adds_up(disk.folder, disk.service.stop())
        assert "cannot write" not in disk.service.stderr  # for a second time
        assert "again; 0 samples dropped" in disk.service.stderr


def test_a_disk_that_stays_full_has_its_losses_counted(ringside, steady):
    with SmallDisk(ringside, "--rotate 200ms", steady, FOREVER) as disk:
        disk.folder.await_finished(1)
        disk.fill()
        time.sleep(0.7)
        disk.service.stop()
        dropped, taken = (int(re.search(pattern, disk.service.stderr)[1].replace(",", ""))
                          for pattern in (r"([\d,]+) samples were dropped", r"([\d,]+) samples;"))
        assert dropped > 0 and disk.folder.read().info["samples"] + dropped == taken


def test_a_folder_that_is_deleted_comes_back_with_its_open_file(folder, steady):
    service = folder.start("--rotate 1h", steady, FOREVER)
    name = wait_until(folder.open, "the open file")
    shutil.rmtree(folder.path.rename(folder.path.with_name("gone")))
    assert wait_until(folder.open, "the folder to come back") == name
    assert "skipping" not in folder.ringside.run("info", folder.path).stderr
    assert_adds_up(folder, service.stop())


def test_a_vanished_disk_is_waited_for(ringside, workdir, steady):
    folder = Folder(ringside, workdir / "disk" / "profiles")
    service = folder.start(f"--rotate 100ms {EXACT}", steady, FOREVER)
    folder.await_finished(1)
    (workdir / "disk").rename(workdir / "away")
    assert "No such file" in service.process.stderr.readline()
    time.sleep(0.5)
    (workdir / "away").rename(workdir / "disk")
    folder.await_finished(6)
    assert_adds_up(folder, service.stop())
    assert "cannot write" not in service.stderr


def start_on_hung_disk(folder, build, options, *command):
    library = build("hung_disk.c", "-shared", "-fPIC")
    service = folder.start(options, *command, env={**os.environ, "LD_PRELOAD": str(library)})
    folder.await_finished(1)
    (folder.ringside.runner.folder / "hung").touch()
    return service


def test_a_hung_disk_does_not_keep_the_collector_from_ending(folder, build, steady):
    service = start_on_hung_disk(folder, build, "--rotate 100ms", steady, FOREVER)
    time.sleep(0.5)
    service.signal(signal.SIGTERM)
    stderr = finish(service.process, timeout=30).stderr
    assert stderr.count("does not answer") == 1 and "samples were dropped" in stderr


def test_what_waits_for_a_hung_disk_is_bounded(folder, build, workdir, steady):
    """Metadata that does not compress makes each file 300 KB, so the limit is soon reached."""
    chance = random.Random(1)
    ballast = " ".join(f"--metadata {key}={chance.randbytes(60000).hex()}" for key in "abcde")
    service = start_on_hung_disk(folder, build, f"--rotate 20ms {ballast}", steady, FOREVER)
    assert "does not answer" in service.process.stderr.readline()
    (workdir / "hung").unlink()
    dropped = int(re.search(r"again; (\d+) samples", service.process.stderr.readline())[1])
    service.stop()
    assert dropped > 0 and folder.read().info["lost"] >= dropped


def iso(moment):
    return moment.isoformat(timespec="microseconds")


def test_a_question_is_exact_and_opens_only_the_files_it_needs(folder, runner, steady):
    folder.record(f"--rotate 100ms {EXACT}", steady, 900)
    files = folder.finished()
    cuts = [iso(start_of(files[i]) + datetime.timedelta(milliseconds=3)) for i in (2, 4)]
    folder.ringside.run("convert", folder.path, "-o", "whole.pb.zst")

    def folded(source, *selection):
        return sorted(folder.ringside.run("convert", source, *selection, "--format", "folded",
                                          "-o", "-").stdout.splitlines())

    parts = [("--to", cuts[0]), ("--from", cuts[0], "--to", cuts[1]), ("--from", cuts[1])]
    for part in (*parts, ("--from", "+150ms", "--to", "+420ms")):
        assert folded(folder.path, *part) == folded("whole.pb.zst", *part) != []
    assert sum(int(line.split()[-1]) for part in parts for line in folded(folder.path, *part)) \
        == folder.read().stacks().total()

    times_of_day = [cut[11:-6] for cut in cuts]
    trace = runner.run(need("strace"), "-f", "-e", "trace=openat", folder.ringside.path, "top",
                       folder.path, "--from", times_of_day[0], "--to", times_of_day[1],
                       env={"TZ": "UTC"}).stderr
    assert sorted(re.findall(r'"(\S+\.pb\.zst)"', trace)) == [str(path) for path in files[2:5]]


def test_a_damaged_file_is_named_and_skipped(folder, steady):
    folder.record("--rotate 100ms", steady, 400)
    total, damaged = folder.read().stacks().total(), folder.finished()[1]
    its_part = folder.ringside.read(damaged).stacks().total()
    damaged.write_bytes(damaged.read_bytes()[:-20])
    assert f"skipping {damaged}" in folder.ringside.run("top", folder.path).stderr
    assert folder.read().stacks().total() == total - its_part
