"""What a release offered and wrote, as tests/released keeps it."""

import json
import pathlib
import re
import subprocess
import sys

from support import BUILD
from support.annotations import annotations


def output(*arguments):
    return subprocess.run([BUILD / "ringside", *arguments], check=True, text=True,
                          capture_output=True).stdout


def report(*arguments):
    return json.loads(output(*arguments, "--json"))


def helps():
    """The text of --help, by command."""
    listed = output("--help").split("Commands:\n")[1].split("\n\n")[0]
    return {line.split()[0]: output(line.split()[0], "--help") for line in listed.splitlines()}


def options(help_text):
    """The short form, the name and the placeholder of each; the first and last may be empty."""
    return re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)(?: (\S+))?", help_text, re.MULTILINE)


def _key_paths(value, path=""):
    if isinstance(value, list):
        return {found for item in value for found in _key_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in _key_paths(item, f"{path}.{key}")}
    kind = {str: "text", bool: "boolean", type(None): None}.get(type(value), "number")
    return {f"{path} {kind}"} if kind else {path}


def json_keys(what, document):
    return {f"{what}: {path}" for path in _key_paths(document)}


def interface(folder):
    """A line for each option, each of its choices, and each JSON key of the reports on `folder`."""
    lines = set()
    for command, text in helps().items():
        for letter, name, value in options(text):
            lines |= {f"{command} {spelling} {value}".strip() for spelling in (letter, name)
                      if spelling}
    completion = (BUILD / "share/ringside.bash").read_text()
    for name, choices in re.findall(r"\[(--[\w-]+)\]='(?:choice|list) (.*)'", completion):
        lines |= {f"{name}={choice}" for choice in choices.split()}
    agent, suite = folder / "agent.pb.zst", folder / "suite"
    for what, inputs in {"top": [agent], "top --stacks": [agent], "top --by=state": [agent],
                         "info": [agent], "leaks": [folder / "leak.pb.zst"],
                         "diff": [suite, suite]}.items():
        lines |= json_keys(what, report(*what.split(), *inputs))
    return lines


def contents(path):
    """What a profile or a folder holds, in a form that is the same in every release."""
    info = report("info", path)
    found = {key: info[key] for key in ("files", "start", "end", "samples", "stacks", "metadata")}
    for name in (each["name"] for each in info["types"]):
        stacks = report("top", path, "--type", name, "--stacks", "-n", "1")
        half = report("top", path, "--type", name, "--to", f"+{info['duration_ns'] // 2}ns")
        found[f"type {name}"] = [stacks["total"], stacks["unit"]]
        found[f"type {name}, first half"] = half["total"]
        for stack in stacks["stacks"]:
            found[f"type {name}, dearest stack"] = [stack["id"], stack["total"]]
            found[f"type {name}, its leaf"] = [stack["frames"][0][key]
                                               for key in ("name", "file", "line")]
    for label in info["labels"]:
        values = report("top", path, "--by", label, "-n", "4")["values"]
        found[f"label {label}"] = [[each["value"], each["total"]] for each in values]
    return found


def annotations_of(path, scratch):
    """The count and length of its markers, and of each counter's points, once it is rewritten."""
    output("convert", path, "-o", scratch)
    markers, counters = annotations(scratch)
    return {"markers": [len(markers), sum(marker.duration for marker in markers)],
            **{f"counter {name}": [len(values), sum(values)] for name, values in counters.items()}}


def stored_profiles(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir() or path.suffix == ".zst")


def _write_down(folder):
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(
        interface(folder))))
    with (folder / "contents.txt").open("w") as out:
        for path in stored_profiles(folder):
            for key, value in (contents(path) | annotations_of(path, "copy.pb.zst")).items():
                print(path.name, key, json.dumps(value), sep="\t", file=out)


if __name__ == "__main__":
    _write_down(pathlib.Path(sys.argv[1]))
