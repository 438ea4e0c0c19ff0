"""Neither half-built objects nor the runtime's own tables are handed out. CPython 3.14 crashes here, so the output is ours."""
import abc, functools, gc, itertools

def half_built():
    for n in range(3):
        for each in gc.get_objects():
            if type(each) in (tuple, list): list(map(type, each))
        yield [n]
print("while building", tuple(half_built()), sorted(half_built()), list(zip(half_built(), half_built()))[0])

def vandalize(*roots):
    """Empties or pollutes each list and dict that the runtime made for itself."""
    for each in gc.get_referents(*roots):
        if type(each) is list: each.append(1)
        elif type(each) is dict and not any(type(key) is str and key.startswith("__") for key in each): each[1] = each["x"] = 1
class Base(abc.ABC): pass
class Derived(Base): pass
Base.register(int); isinstance("", Base)
cached = functools.lru_cache(2)(abs); cached(-1)
looped = itertools.cycle("ab"); next(looped)
def named(): yield
named.__name__ = "renamed"
vandalize(Base, Base._abc_impl, looped, named)
print(Base.__subclasses__(), isinstance(1, Base), cached(-1), [next(looped) for _ in range(3)], named().__name__)
