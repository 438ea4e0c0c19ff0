"""Built-in objects that wrap themselves, or each other very deeply, raise or answer, and never crash. CPython 3.14 does, so the output is ours."""
import functools, itertools, operator, types

def nest(wrap, inner):
    for _ in range(200_000): inner = wrap(inner)
    return inner
def survives(title, action):
    try: action()
    except (RecursionError, TypeError): pass
    print(title, "survived")

class Callable: pass
Callable.__call__ = Callable()
class Getter: pass
Getter.__get__ = Getter.__set__ = Getter.__len__ = Getter.__iter__ = Getter()
class Owner: x = Getter()
survives("__call__", Callable())
survives("__set__", lambda: setattr(Owner(), "x", 1))
survives("__len__", lambda: len(Getter()))
survives("__iter__", lambda: iter(Getter()))
survives("staticmethod", lambda: nest(staticmethod, len)(""))
survives("classmethod", lambda: nest(classmethod, len).__isabstractmethod__)
survives("method", lambda: nest(lambda inner: types.MethodType(inner, 1), print).__doc__)
survives("mappingproxy", lambda: len(nest(types.MappingProxyType, {})))
survives("isinstance", lambda: isinstance(1, nest(lambda inner: (inner,), str)))
survives("slice", lambda: hash(nest(slice, 1)))
for wrap in (enumerate, zip, functools.partial(map, id), functools.partial(filter, None), itertools.chain, itertools.cycle, itertools.pairwise, itertools.groupby, itertools.accumulate):
    survives("iterators", lambda: next(nest(wrap, itertools.count()), None) if wrap is not itertools.pairwise else next(nest(wrap, iter(())), None))
survives("exception group", lambda: nest(lambda inner: ExceptionGroup("", [inner]), ValueError()).split(KeyError))
