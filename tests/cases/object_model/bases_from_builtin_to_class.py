for builtin in object, int, str, list, dict:
    Empty = type("Empty", (builtin,), {"__slots__": ()})
    Derived = type("Derived", (builtin,), {})
    try:
        Derived.__bases__ = (Empty,)
    except TypeError as error:
        print(error)
    print([each.__name__ for each in Derived.__mro__])
