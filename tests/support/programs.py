"""Builds the programs in tests/programs."""

import pathlib
import subprocess
import tempfile

from support import BUILD, PROGRAMS, ROOT, cpu, need

# For a program that links ringside's own code.
LIBRARY = (BUILD / "libringside.a", "-Wl,--as-needed", "-ldw", "-lelf", "-lzstd", "-ldeflate",
           "-llzma", "-lprotobuf-c", "-ljson-c", "-liberty", "-lxxhash", "-lm")
DEFAULT_FLAGS = ("-O2", "-g", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}")


def compile_program(command, program):
    """`command` writes `program`. tests/guest has it run outside the guest."""
    done = subprocess.run([need(command[0]), *command[1:]], capture_output=True, text=True)
    assert done.returncode == 0, f"{program.name} does not build:\n{done.stdout}{done.stderr}"


class Builder:
    """Compiles each combination of source, compiler and flags once, where any user can run it."""

    def __init__(self, folder):
        self._folder = folder
        self._built = {}

    def __call__(self, source, *flags, compiler=None, name=None):
        """The path of the program. `flags` follow the defaults, so they can override them.

        The file is shared between tests: copy it before changing it.
        """
        cpu.skip_unless_ours(source)
        source = PROGRAMS / source
        compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
        key = (source, flags, compiler, name)
        if key not in self._built:
            folder = pathlib.Path(tempfile.mkdtemp(dir=self._folder))
            folder.chmod(0o755)
            program = folder / (name or source.stem)
            compile_program([compiler, *DEFAULT_FLAGS, source, *cpu.flags_here(flags),
                             "-o", program], program)
            program.chmod(0o755)
            self._built[key] = program
        return self._built[key]
