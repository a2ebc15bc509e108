"""One function leaks small objects while another makes more and frees them all."""

import sys
import time

from measure import report, wait_for_go

ROUNDS, EACH = 100, 2000
kept = None


class Order:
    __slots__ = "previous", "b", "c", "d", "e", "f", "g", "h"


class Draft:
    __slots__ = Order.__slots__


def leak():
    """The first few are of another class, which must not give the leak its name."""
    global kept
    drafts = 0 if kept else 400
    for index in range(EACH):
        order = (Draft if index < drafts else Order)()  # leaking line
        order.previous, kept = kept, order


def tidy():
    pieces = [b"x" * (200 + i % 2) for i in range(EACH)]
    return len(pieces)


def large():
    return len(b"x" * (1000000 + len(sys.argv)))


wait_for_go()
time.sleep(0.1)
for _ in range(ROUNDS):
    tidy()
    leak()
    large()
    time.sleep(0.003)
report("leaked", ROUNDS * EACH * sys.getsizeof(kept))
report("tidy", ROUNDS * EACH * sys.getsizeof(b"x" * 200))
report("large", ROUNDS * sys.getsizeof(b"x" * 1000000))
