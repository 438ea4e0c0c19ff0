"""`OrderedDict`: its order, its iterators, and what its subclasses can override."""

import pickle
import random
import weakref
from collections import Counter, OrderedDict

dice, table, model = random.Random(3), OrderedDict(), []
for _ in range(3000):
    key, last = dice.randrange(30), dice.random() < 0.5
    if key not in table:
        table[key] = -key
        model.append(key)
    elif dice.random() < 0.7:
        table.move_to_end(key, last=last)
        model.remove(key)
        model.insert(len(model) if last else 0, key)
    else:
        assert table.popitem(last)[0] == model.pop(-last)
    assert list(table) == model and [-value for value in reversed(table.values())] == model[::-1]

for change in "move_to_end('a')", "move_to_end('c', False)", "move_to_end('c')", "pop('b')", "update(a=1)", "clear()":
    table = OrderedDict.fromkeys("abc")
    try:
        print([key for key in table if key != "a" or eval(f"table.{change}") or True])
    except RuntimeError as error:
        print(error)


class Logged(OrderedDict):
    def __setitem__(self, key, value):
        print("set", key)
        super().__setitem__(key, value)


class Tally(Counter, OrderedDict):
    pass


logged = Logged([("a", 1)], b=2)
print(logged.setdefault("c"), logged.copy(), {"z": 0} | logged, Tally("abca").most_common(1))
table = OrderedDict(a=1, b=2)
table.note, table["self"] = "kept", table
twin = pickle.loads(pickle.dumps(table))
print(twin, vars(twin), weakref.ref(table)() is table, table.pop(key="self") is table)
print(table == OrderedDict(b=2, a=1), table == {"b": 2, "a": 1}, table.keys() & {"a"}, ("a", 1) in table.items())
print(table.items(), isinstance(table.keys(), type({}.keys())), type(iter(table)), iter(table.values()).__reduce__())
for pairs in [()], [(1,)], [(1, 2, 3)]:
    try:
        OrderedDict(pairs)
    except ValueError as error:
        print(error)
