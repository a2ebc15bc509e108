"""What a function in a shared library can reach, read from its machine code."""

import collections
import re
import subprocess

from support import need

Reach = collections.namedtuple("Reach", "functions imports indirect_callers")


def output_of(tool, *arguments):
    return subprocess.run([need(tool), *map(str, arguments)], check=True, capture_output=True,
                          text=True).stdout


def dynamic_symbols(library, which):
    """The names without versions; `which` is "defined" or "undefined"."""
    lines = output_of("nm", "--dynamic", f"--{which}-only", library).splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def _disassemble(library):
    """Maps each function's name to its (address, instruction) pairs. Namesakes are merged."""
    functions = collections.defaultdict(list)
    for line in output_of("objdump", "-d", "-j.text", "--no-show-raw-insn", library).splitlines():
        if start := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
            body = functions[start[1]]
        elif step := re.fullmatch(r"\s*([0-9a-f]+):\t(.*)", line):
            body.append(step.groups())
    return functions


def reach(library, root):
    """Follows every mention of a function, whether it is called, jumped to or only pointed at.

    Calls through a pointer cannot be followed, so the source functions that make them are named.
    """
    code = _disassemble(library)
    assert root in code, f"{library} has no function {root}"
    found, waiting = Reach({root}, set(), set()), [root]
    while waiting:
        for address, instruction in code[waiting.pop()]:
            mention = re.search(r"<([^>+@]+)(@[^>+]*)?(\+0x[0-9a-f]+)?>", instruction)
            name = mention and mention[1]
            if name in code:
                waiting += {name} - found.functions
                found.functions.add(name)
            elif mention and mention[2] and not mention[3]:
                found.imports.add(name)
            elif re.search(r"\b(call|jmp)q? +\*", instruction):
                source = output_of("addr2line", "--functions", "-e", library, address)
                found.indirect_callers.add(source.split()[0])
    return found
