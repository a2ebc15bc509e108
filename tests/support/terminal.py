"""A pseudo-terminal to run a command on."""

import fcntl
import os
import pty
import select
import struct
import termios

from support import wait_until


class Terminal:
    ROWS = 24

    def __init__(self, columns=100):
        self._ours, self._theirs = pty.openpty()
        fcntl.ioctl(self._theirs, termios.TIOCSWINSZ, struct.pack("4H", self.ROWS, columns, 0, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._ours)
        os.close(self._theirs)

    def popen_options(self, stdout=True):
        """Makes this a command's controlling terminal. Without `stdout`, that stays a pipe."""
        return {
            "stdin": self._theirs,
            "stderr": self._theirs,
            **({"stdout": self._theirs} if stdout else {}),
            "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            "env": {**os.environ, "TERM": "xterm"},
        }

    def type(self, text):
        os.write(self._ours, text.encode())

    def read_until_end(self, process):
        """All that is written to the terminal from now until the process has ended."""
        screen = bytearray()

        def ended():
            status = process.poll()
            while select.select([self._ours], [], [], 0.02)[0]:
                screen.extend(os.read(self._ours, 4096))
            return status is not None

        wait_until(ended, "the command on the terminal to end")
        return screen.decode()
