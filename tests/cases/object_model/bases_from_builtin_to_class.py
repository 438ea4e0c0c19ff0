for builtin in object, int, str, list, dict:
    Empty = type("Empty", (builtin,), {"__slots__": ()})
    Derived = type("Derived", (builtin,), {})
    try:
        Derived.__bases__ = (Empty,)
    except TypeError as error:
        print(error)
    print([each.__name__ for each in Derived.__mro__])

# The same fields, added on top of different bases, make different layouts.
Plain, Twin = type("Plain", (), {}), type("Twin", (), {})
Indirect = type("Indirect", (type("Empty", (), {"__slots__": ()}),), {})
for target in Twin, type("Child", (Twin,), {}), Indirect:
    try:
        Plain().__class__ = target
    except TypeError as error:
        print(error)
