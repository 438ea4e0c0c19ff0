"""The interpreter does these calls itself where it can, and must notice where it cannot."""


class Sized(list):
    def __len__(self):
        return 7


class Lenient(dict):
    def __missing__(self, key):
        return "missing"


class Nothing(type):
    def __instancecheck__(cls, instance):
        return False


class Picky(metaclass=Nothing):
    pass


def run():
    items, table = Sized(), Lenient({1: "one", (1, 2): "pair"})
    for n in range(9):
        items.append([n])
    return (
        [len(each) for each in ([1], (1, 2), "äöü", {}, items, table)],
        items[8],
        [table.get(key) for key in (1, 1.0, True, (1, 2), 2)],
        table.get(3, "default"),
        (isinstance(1, int), isinstance(True, int), isinstance("", int), isinstance(Picky(), Picky)),
        "a" + str(len(items)) + "é",
    )


for _ in range(3):
    print(run())
len = type
print(run())
