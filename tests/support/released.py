"""What a release offered and wrote, as tests/released keeps it."""

import hashlib
import json
import pathlib
import re
import subprocess
import sys
import tarfile
import tempfile

from support import BUILD
from support.annotations import annotations, frame_details

# The reports whose JSON is promised, each on the stored files that show its keys.
REPORTS = {
    "top": ["agent.pb.zst"], "top --stacks": ["agent.pb.zst"], "top --by=state": ["agent.pb.zst"],
    "info": ["agent.pb.zst"], "leaks": ["leak.pb.zst"], "diff": ["suite", "suite"],
    "diff --fail-above=1%": ["cases", "cases"], "locks": ["locks.pb.zst"],
    "top --by=time --interval=100ms": ["python.pb.zst"], "top --type=cycles": ["counters.pb.zst"],
    "top --by=unit,pod --stacks": ["services"], "top --by=file": ["agent.pb.zst"],
}


def output(*arguments, statuses=(0,)):
    done = subprocess.run([BUILD / "ringside", *arguments], text=True, capture_output=True)
    assert done.returncode in statuses, done.stderr
    return done.stdout


def report(*arguments, **how):
    return json.loads(output(*arguments, "--json", **how))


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
    for what, names in REPORTS.items():
        if (folder / names[0]).exists():
            inputs = (folder / name for name in names)
            lines |= json_keys(what, report(*what.split(), *inputs, statuses=(0, 3)))
    if (folder / "agent.elf").exists():
        lines |= json_keys("annotate", annotated(folder))
    return lines


def annotated(folder):
    return report("annotate", folder / "agent.pb.zst", "^(heavy|burn|compute)$",
                  "--binary", folder / "agent.elf")


def digest(rows):
    """The number of rows, and a hash of them in any order."""
    lines = sorted(json.dumps(row, sort_keys=True) for row in rows)
    return [len(lines), hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]]


def contents(path):
    """What a profile or a folder holds, in a form that is the same in every release."""
    info = report("info", path)
    found = {key: info[key] for key in ("files", "start", "end", "samples", "stacks", "metadata")}
    found |= {f"fact {key}": value for key, value in info["facts"].items()}
    found["binaries"] = digest([each["path"], each["build_id"]] for each in info["binaries"])
    for name in (each["name"] for each in info["types"]):
        stacks = report("top", path, "--type", name, "--stacks")
        half = report("top", path, "--type", name, "--to", f"+{info['duration_ns'] // 2}ns")
        found[f"type {name}"] = [stacks["total"], stacks["unit"]]
        found[f"type {name}, first half"] = half["total"]
        found[f"type {name}, all stacks"] = digest(
            [stack["id"], stack["total"], [[frame[key] for key in ("name", "file", "line")]
                                           for frame in stack["frames"]]]
            for stack in stacks["stacks"])
        if len(info["labels"]) > 1:
            rows = report("top", path, "--type", name, "--by", ",".join(info["labels"]))["values"]
            found[f"type {name}, all labels"] = digest([row["keys"], row["total"]] for row in rows)
        for stack in stacks["stacks"][:1]:
            found[f"type {name}, dearest stack"] = [stack["id"], stack["total"]]
            found[f"type {name}, its leaf"] = [stack["frames"][0][key]
                                               for key in ("name", "file", "line")]
    for label in info["labels"]:
        values = report("top", path, "--by", label, "-n", "4")["values"]
        found[f"label {label}"] = [[each["value"], each["total"]] for each in values]
    return found


def annotations_of(path, scratch):
    """Its markers, its counters' points and its frames' details, once it is rewritten."""
    output("convert", path, "-o", scratch)
    markers, counters = annotations(scratch)
    return {"markers": [len(markers), sum(marker.duration for marker in markers)],
            "all markers": digest(markers), "frame details": digest(frame_details(scratch)),
            **{f"counter {name}": [len(values), sum(values)] for name, values in counters.items()}}


def stored_profiles(folder):
    return sorted(path for path in folder.iterdir() if path.name != "scripts"
                  and (path.is_dir() or path.suffix in (".zst", ".gz", ".xz")))


def read_whole(path, scratch):
    """A folder that is large as text is stored as an archive."""
    if path.suffix == ".xz":
        with tarfile.open(path) as archive:
            archive.extractall(path := scratch / "unpacked")
    return contents(path) | annotations_of(path, scratch / "copy.pb.zst")


def _write_down(folder):
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(
        interface(folder))))
    with (folder / "contents.txt").open("w") as out, tempfile.TemporaryDirectory() as scratch:
        for path in stored_profiles(folder):
            for key, value in read_whole(path, pathlib.Path(scratch)).items():
                print(path.name, key, json.dumps(value), sep="\t", file=out)


if __name__ == "__main__":
    _write_down(pathlib.Path(sys.argv[1]))
