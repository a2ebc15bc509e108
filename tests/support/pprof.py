"""Writes pprof from docs/format.md alone, and asks `go tool pprof` what a file holds."""

import re

from support import need

START = 1_800_000_000 * 10**9


def varint(number):
    number %= 2**64
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(digits + bytes([number]))


def zigzag(number):
    return varint(2 * number if number >= 0 else -2 * number - 1)


def field(number, value):
    """An int is a varint, bytes have a length, and a dict is a message of such fields."""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, dict):
        value = b"".join(field(*item) for item in value.items())
    return varint(number << 3 | 2) + varint(len(value)) + value


class Writer:
    """A stack is "main;work:12", root first, with optional line numbers."""

    def __init__(self, *types, seconds=0, source="", version=None, start=START):
        self._start = start
        self.fields = field(9, start) + field(10, int(seconds * 10**9)) if seconds else b""
        self._strings = {b"": 0}
        self._functions, self._locations = {}, {}
        self._samples = 0
        self._source = source
        self._version = version
        self._type_count = len(types)
        for name, unit in (text.split("/") for text in types):
            self.fields += field(1, {1: self.string(name), 2: self.string(unit)})

    def string(self, text):
        text = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
        return self._strings.setdefault(text, len(self._strings))

    def _location(self, frame):
        name, line = re.fullmatch(r"(.*?)(?::(\d+))?", frame, re.DOTALL).groups()
        if name not in self._functions:
            self._functions[name] = 1000 - len(self._functions)  # Ids need not count from 1.
            self.fields += field(5, {1: self._functions[name], 2: self.string(name),
                                     4: self.string(self._source)})
        if frame not in self._locations:
            self._locations[frame] = len(self._locations) + 1
            self.fields += field(4, {1: self._locations[frame],
                                     4: {1: self._functions[name], 2: int(line or 0)}})
        return self._locations[frame]

    def sample(self, stack, *values, **labels):
        locations = [self._location(frame) for frame in reversed(stack.split(";")) if frame]
        pairs = [{1: self.string(key), **({3: v} if isinstance(v, int) else {2: self.string(v)})}
                 for key, v in labels.items()]
        self.fields += field(2, {1: b"".join(map(varint, locations)), 2: list(values), 3: pairs})
        self._samples += 1
        return self

    def event(self, seconds, stack, weight, **labels):
        """A sample of every type that is also on the timeline."""
        self.fields += field(2001, {
            1: 2**self._type_count - 1, 2: self._samples, 3: self._start // 1000, 4: 7,
            5: zigzag(round(seconds * 10**6) - 7), 6: varint(0), 7: zigzag(weight)})
        return self.sample(stack, *[weight] * self._type_count, **labels)

    def figures(self, **figures):
        self.fields += field(2002, [{1: name.encode(), 2: n} for name, n in figures.items()])
        return self

    def metadata(self, **pairs):
        self.fields += field(2004, [{1: self.string(key), 2: self.string(value)}
                                    for key, value in pairs.items()])
        return self

    def __bytes__(self):
        message = self.fields + field(6, list(self._strings))
        return field(2000, self._version) + message + field(2006, 1) if self._version else message

    def save(self, path):
        path.write_bytes(bytes(self))
        return path


def go_top(runner, path, sample_type):
    """{function: (self, total)} in exact values, as `go tool pprof` has it."""
    report = runner.run(need("go"), "tool", "pprof", "-symbolize=none", "-top", "-unit=ns",
                        "-nodefraction=0", f"-sample_index={sample_type}", path).stdout
    costs = {}
    for own, total, name in re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*)$", report,
                                       re.MULTILINE):
        costs[re.sub(r" \((partial-)?inline\)$", "", name)] = (int(own), int(total))
    return costs
