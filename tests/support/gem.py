"""Builds the gem, and installs it for each Ruby where any user can load it."""

import functools
import os
import pathlib
import shutil
import subprocess

from support import PROGRAMS, ROOT, need
from support.ruby import ruby


class Gem:
    def __init__(self, folder, command):
        self._folder = folder
        self._command = command
        self.programs = pathlib.Path(shutil.copytree(PROGRAMS / "gem", folder / "programs"))
        self.file = folder / "ringside.gem"
        self._run(need("gem"), "build", "-C", ROOT / "gem", "ringside.gemspec", "-o", self.file)

    @functools.cache
    def environment(self, version="3.1"):
        """The start of a command line in which `ruby` is that one, and has the gem."""
        tools = ruby(version).parent
        home = self._folder / version
        words = ["env", f"PATH={tools}:/usr/bin:/bin", f"GEM_HOME={home}", "LANG=C.UTF-8",
                 f"HOME={self._folder}", f"RINGSIDE={self._command}"]
        self._run(*words, "ruby", tools / "gem", "install", "--local", "--no-document",
                  "--install-dir", home, self.file)  # conda's own settings outrank GEM_HOME.
        return words

    def script(self, name, version="3.1"):
        return [*self.environment(version), "ruby", "-w", self.programs / name]

    def _run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, umask=0o022,
                              env={"PATH": os.defpath, "HOME": str(self._folder)})
        assert done.returncode == 0, done.stdout + done.stderr
