"""Reads the private fields of a profile that no text report prints, such as its markers."""

import collections
import itertools
import subprocess

from support import need

LOCATION, FUNCTION, STRING_TABLE, MARKER, COUNTER = 4, 5, 6, 2010, 2011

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


def _read(path):
    profile = _fields(subprocess.check_output([need("zstd"), "-dc", path]))
    return profile, [text.decode() for text in profile[STRING_TABLE]]


def frame_details(path):
    """Of each location: its kind, and its innermost function's name, start and unwind entry."""
    profile, strings = _read(path)
    functions = {each[1][0]: (strings[sum(each[2002] or each[2])], strings[sum(each[2001])],
                              *(sum(each[number]) for number in (5, 2000, 2003, 2004)))
                 for each in map(_fields, profile[FUNCTION])}
    return {(sum(each[2000]), *functions[_fields(each[4][0])[1][0]])
            for each in map(_fields, profile[LOCATION]) if each[4]}


def annotations(path):
    """The Markers, and each counter's values by its name."""
    profile, strings = _read(path)
    markers = [Marker(strings[each[1][0]], strings[each[2][0]], sum(each[4]))
               for each in map(_fields, profile[MARKER])]
    counters = collections.defaultdict(list)
    for each in map(_fields, profile[COUNTER]):
        packed = iter(each[5][0])
        changes = (n >> 1 ^ -(n & 1) for n in iter(lambda: _varint(packed), None))
        counters[strings[each[1][0]]] += itertools.accumulate(changes)
    return markers, counters
