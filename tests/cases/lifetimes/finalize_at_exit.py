"""Every weakref.finalize runs once, though a collection falls in the midst of those that run at exit."""

import atexit
import weakref

ran = []
atexit.register(lambda: print(len(ran), len(set(ran))))


class Thing:
    pass


def watched(number):
    thing = Thing()
    thing.me = thing
    weakref.finalize(thing, ran.append, number)
    return thing


def make_garbage():
    for number in range(-10, 0):
        watched(number)


things = [watched(number) for number in range(60_000)]
atexit.register(make_garbage)
