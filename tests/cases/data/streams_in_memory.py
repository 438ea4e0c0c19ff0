"""Random reads, writes and seeks on `StringIO` and `BytesIO`, and rows of `csv` through them."""

import copy
import csv
import io
import random
import zlib

dice = random.Random(2)


def piece():
    return "".join(dice.choices(dice.choice(["ab\n", "a\r\n", "aé€😀\ud800\n"]), k=dice.choice([0, 1, 3, 9, 150])))


def exercise(stream, make):
    for _ in range(40):
        size = dice.choice([0, 1, 2, 7, 40, 200])
        match dice.randrange(10):
            case 0 | 1 | 2:
                yield stream.write(make())
            case 3 | 4:
                yield stream.seek(size), dice.random() < 0.1 and stream.seek(0, 2)
            case 5:
                yield stream.read(size)
            case 6:
                yield stream.readline(size), next(stream, None)
            case 7:
                yield stream.truncate(dice.choice([None, size * 3]))
            case 8:
                yield stream.getvalue(), copy.copy(stream).read()
        yield stream.tell()
    yield stream.getvalue()


def digest(results):
    return zlib.crc32(ascii(results).encode())


def raw():
    return piece().encode("utf-8", "replace")


for newline in "\n", "", None, "\r", "\r\n":
    print(repr(newline), digest([list(exercise(io.StringIO(piece(), newline), piece)) for _ in range(25)]))
print(digest([list(exercise(io.BytesIO(raw()), raw)) for _ in range(25)]))


def parse():
    lines = ["".join(dice.choices('aé1 ,,""\\€\n', k=dice.randrange(9))) + dice.choice(["", "\r\n"]) for _ in range(2)]
    options = {"quoting": dice.randrange(6), "escapechar": dice.choice([None, "\\", "€"])}
    options |= {name: dice.random() < 0.5 for name in ("doublequote", "skipinitialspace", "strict")}
    try:
        yield from csv.reader(lines, **options)
    except csv.Error, ValueError:
        yield "unreadable"
    try:
        csv.writer(file := io.StringIO(), lineterminator=dice.choice("\n1é"), **options).writerow(lines)
        yield file.getvalue()
    except csv.Error:
        yield "unwritable"


print(digest([list(parse()) for _ in range(600)]))
rows = [["a", 1, None, 2.5], [""], ['q"é', "x,y", "two\nlines"], []]
for options in {}, {"quoting": csv.QUOTE_STRINGS}, {"dialect": "excel-tab", "doublequote": False, "escapechar": "\\"}:
    file = io.StringIO(newline="")
    csv.writer(file, **options).writerows(rows)
    file.seek(0)
    reader = csv.reader(file, **options)
    print(repr(file.getvalue()), list(reader), reader.line_num, reader.dialect.escapechar)
for options in {"delimiter": "ab"}, {"quoting": 9}, {"quotechar": ","}, {"dialect": "none"}, {"strict": True}:
    try:
        list(csv.reader(['"open'], **options))
    except (TypeError, ValueError, csv.Error) as error:
        print(repr(error))
