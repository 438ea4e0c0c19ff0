"""The gc module shows the same objects under every collector."""
import contextlib, gc, io, re, weakref

class Thing:
    def __init__(self): self.me = self.load = None
def count(): return sum(type(each) is Thing for each in gc.get_objects())
def ring():
    thing = Thing(); thing.me = thing
    return thing

gc.collect(); gc.disable()
Thing(); [Thing()]; kept = Thing()
print("the dropped are not listed", count())
del kept
gc.enable()

seen = []
for make in (Thing, ring):
    thing = make()
    watcher = weakref.ref(thing, lambda _: seen.append(count()))
    del thing
    gc.collect()
print("a callback finds none of the dead", seen)

def saved(action, generation=2):
    gc.collect(); gc.set_debug(gc.DEBUG_SAVEALL)
    action()
    gc.collect(generation); gc.set_debug(0)
    names = sorted(type(each).__name__ for each in gc.garbage)
    gc.garbage.clear(); gc.collect()
    return names
def below_a_ring(): ring().load = [Thing(), {}]
def above_a_ring(): [ring()]
events = []
class Mortal(Thing):
    def __del__(self): events.append("finalized")
class Phoenix(Thing):
    def __del__(self): events.append(self)
def ring_of(kind):
    thing = kind(); thing.me = thing
    events.append(weakref.ref(thing, lambda _: events.append("called back")))
print("no cycle", saved(lambda: [Thing(), [Thing()]]))
print("below", saved(below_a_ring), "above", saved(above_a_ring), "young", saved(ring, 0))
print("mortal", saved(lambda: ring_of(Mortal)), events[1:]); events.clear()
print("revived", saved(lambda: ring_of(Phoenix)), len(events)); events.clear()
def many():
    for _ in range(20_000): ring()
print("automatic collections save too", len(saved(many)))

gc.collect(); ring()
with contextlib.redirect_stderr(io.StringIO()) as report:
    gc.set_debug(gc.DEBUG_COLLECTABLE | gc.DEBUG_STATS); gc.collect(); gc.set_debug(0)
print(re.sub(r"0x\w+|(?<!generation )\d[\d.]*", "N", report.getvalue()), gc.garbage)

old = Thing(); gc.collect()
print("generations", [any(each is old for each in gc.get_objects(n)) for n in range(3)])
for bad in (-2, 3):
    try: gc.get_objects(bad)
    except ValueError as error: print(error)
atoms, nested = (1, str(2)), (1, [])
gc.collect()
print("tracked", [gc.is_tracked(each) for each in (atoms, nested, "", range(3), ring.__code__, {}, old, int)])

heard = []
gc.callbacks.append(lambda phase, info: heard.append((phase, info["generation"])))
gc.collect(); del heard[:]
for n in range(3): gc.collect(n)
gc.callbacks.clear()
print(heard)

print("sets", [sorted(gc.get_referents(each)) for each in ({1, 2}, frozenset("ab"), {1, 2, 3} - {2})])
