"""Finalizers that always make more garbage with finalizers do not keep an unrelated dead object."""

import gc
import weakref

left = 0


class Relay:
    def __del__(self):
        global left
        if left:
            left -= 1
            Relay()


class Thing:
    pass


thing, data = Thing(), bytearray(b"abc")
reference, view = weakref.ref(thing), memoryview(data)
gc.collect()
left = 20
Relay()
del thing
gc.collect()
print(reference())
del view
del data[:1]
print(data)
left = 0
