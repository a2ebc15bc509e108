"""Reads the markers and counters of a profile, which no text report prints."""

import collections
import itertools
import subprocess

from support import need

STRING_TABLE, MARKER, COUNTER = 6, 2010, 2011

Marker = collections.namedtuple("Marker", "name category duration")


def _varint(data):
    number = 0
    for shift, byte in zip(itertools.count(0, 7), data):
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    return None


def _fields(message):
    data, fields = iter(message), collections.defaultdict(list)
    while tag := _varint(data):
        value = _varint(data)
        fields[tag >> 3].append(bytes(itertools.islice(data, value)) if tag & 7 == 2 else value)
    return fields


def annotations(path):
    """The Markers, and each counter's values by its name."""
    profile = _fields(subprocess.check_output([need("zstd"), "-dc", path]))
    strings = [text.decode() for text in profile[STRING_TABLE]]
    markers = [Marker(strings[each[1][0]], strings[each[2][0]], sum(each[4]))
               for each in map(_fields, profile[MARKER])]
    counters = collections.defaultdict(list)
    for each in map(_fields, profile[COUNTER]):
        packed = iter(each[5][0])
        changes = (n >> 1 ^ -(n & 1) for n in iter(lambda: _varint(packed), None))
        counters[strings[each[1][0]]] += itertools.accumulate(changes)
    return markers, counters
