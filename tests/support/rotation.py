"""A rotating recording of programs/steady.c, and its folder."""

import contextlib
import datetime
import os
import re
import signal

from support import wait_until
from support.processes import finish
from support.truth import figures, wait_for_ready

FOREVER = 3_600_000  # milliseconds
NAME = re.compile(r"(\d{8}T\d{6}\.\d{3})Z_(open|\d+ms)_[0-9a-f]{8}\.pb\.zst")


def start_of(path):
    """By its name, as a datetime."""
    return datetime.datetime.strptime(NAME.fullmatch(path.name)[1] + "+0000", "%Y%m%dT%H%M%S.%f%z")


def period_name(start, milliseconds, number=0):
    return f"{start:%Y%m%dT%H%M%S}.{start.microsecond // 1000:03}Z_{milliseconds}ms_" \
           f"{number:08x}.pb.zst"


class Folder:
    def __init__(self, ringside, path=None):
        self.ringside = ringside
        self.path = path or ringside.runner.folder / "profiles"

    def finished(self):
        return sorted(self.path.glob("*ms_*.pb.zst"))

    def open(self):
        return sorted(self.path.glob("*_open_*.pb.zst"))

    def await_finished(self, count):
        """Waits for this many files that are not finished yet."""
        before, seen = set(self.finished()), set()
        wait_until(lambda: seen.update(self.finished()) or len(seen - before) >= count,
                   f"{count} more files")

    def size(self):
        """Of all its files, at about one moment: one that is renamed meanwhile counts once."""
        sizes = {}
        for entry in list(os.scandir(self.path)):
            with contextlib.suppress(FileNotFoundError):
                status = entry.stat()
                sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def read(self):
        return self.ringside.read(self.path)

    def start(self, options, *command, **how):
        return Service(self.ringside.start("record", "--dir", self.path, *options.split(), "--",
                                           *command, **how))

    def record(self, options, *command, **how):
        """Runs it to its end, and gives the program's figures."""
        return self.start(options, *command, **how).wait()


class Service:
    def __init__(self, process):
        self.process = process
        self.pid = wait_for_ready(process)["ready"]
        self.stderr = None

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        done = finish(self.process)
        self.stderr = done.stderr
        return figures(done.stdout)

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        """The collector and its program, which share a group."""
        os.killpg(self.process.pid, signal.SIGKILL)
        finish(self.process, None)
