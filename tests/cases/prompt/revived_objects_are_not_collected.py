"""gc.collect() and gc.get_stats() leave out what a finalizer has revived."""

import gc

kept = []


class Loop:
    def __init__(self):
        self.me = self


class Reviver(Loop):
    def __del__(self):
        kept.append(self)


gc.collect()
gc.disable()
before = gc.get_stats()[2]["collected"]
Loop(), Loop(), Loop(), Reviver()
print(gc.collect(), len(kept))
kept.clear()
print(gc.collect(), gc.get_stats()[2]["collected"] - before)
