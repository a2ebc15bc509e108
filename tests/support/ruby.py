"""The Rubies that the tests run: Debian's, and two of conda-forge's."""

import pathlib

from support import need, need_conda

RUBIES = ["3.1", "3.4", "4.0"]


def ruby(version):
    if version == "3.1":
        return pathlib.Path(need("ruby"))
    return need_conda(f"ruby-{version}") / "bin" / "ruby"
