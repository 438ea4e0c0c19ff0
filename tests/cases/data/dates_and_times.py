"""`datetime`: its calendar, arithmetic, text, zones, subclasses and pickles."""

import copy
import os
import pickle
import random
import sys
import time as clock
import zlib
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

print("_pydatetime" in sys.modules)
dice = random.Random(1)


def attempt(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except (ArithmeticError, NotImplementedError, TypeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


def summarize(title, trial, count=300):
    lines = [repr(attempt(trial)) for _ in range(count)]
    print(title, zlib.crc32("\n".join(lines).encode()), *(lines if sys.argv[1:] else lines[:1]), sep="\n  ")


def span():
    return timedelta(microseconds=dice.randint(-(10 ** dice.randint(0, 19)), 10 ** dice.randint(0, 19)))


def zone():
    return dice.choice([None, UTC, timezone(span() % timedelta(1)), timezone(timedelta(hours=-5), "E%T")])


def moment():
    naive = datetime.min + timedelta(dice.randrange(3652059), dice.randrange(86400), dice.choice([0, 1, 987654]))
    return naive.replace(tzinfo=zone(), fold=dice.randrange(2))


def fields():
    d = moment()
    week = d.isocalendar()
    return d, d.date(), d.timetz(), week, date.fromisocalendar(*week), d.toordinal(), d.ctime(), d.timetuple()


def texts():
    d = moment()
    forms = [d.isoformat("é", spec) for spec in ("hours", "minutes", "seconds", "milliseconds", "auto")]
    return forms, [datetime.fromisoformat(form) for form in forms], str(d.timetz()), f"{d:%F %G%C %f%z%:z%Z %j%%d %}"


def arithmetic():
    a, b, x = span(), span() or timedelta(1), dice.uniform(-3, 3)
    return str(a), a / b, divmod(a, b), a // 7, a / 2, a.total_seconds(), attempt(lambda: (a * x, a / x, a - b, a * 3))


def damaged():
    text = list(dice.choice(["2020-02-28T10:20:30.45+01:30", "2020W537 102030", "2021-W01-1T24:00", "20200228T10"]))
    text[dice.randrange(len(text))] = dice.choice(["", "1", "W", "9"])
    return datetime.fromisoformat("".join(text))


summarize("fields", fields)
summarize("texts", texts)
summarize("arithmetic", arithmetic)
summarize("damaged", damaged)
summarize("sums", lambda: timedelta(dice.uniform(-9, 9), dice.randrange(99) / 8, dice.randrange(-9, 9) / 2))
summarize("differences", lambda: (moment() + span(), moment() - moment()))
summarize("order", lambda: (moment() == moment(), moment().timetz() < moment().timetz(), moment() >= moment()))
summarize("pickles", lambda: [x.__reduce_ex__(dice.randrange(2, 6)) for x in (moment(), moment().timetz(), span())])

os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
clock.tzset()
for naive in datetime(2021, 3, 14, 2, 30), datetime(2021, 11, 7, 1, 30, 0, 5), datetime(2021, 7, 1):
    for d in naive, naive.replace(fold=1):
        print(d.timestamp(), repr(datetime.fromtimestamp(d.timestamp())), repr(d.astimezone()), d.astimezone(UTC))
print(datetime.fromtimestamp(-1.0000005, UTC), date.fromtimestamp(-0.5), attempt(datetime.fromtimestamp, 1e12))


class Shifting(tzinfo):
    def utcoffset(self, when):
        return timedelta(hours=1) + self.dst(when)

    def dst(self, when):
        return timedelta(hours=bool(when and when.month == 7 and not when.fold))


class Stamp(datetime):
    def __new__(cls, *args, **keywords):
        self = super().__new__(cls, *args, **keywords)
        self.made_from = len(args), keywords
        return self


july, june = datetime(2021, 7, 1, tzinfo=Shifting()), datetime(2021, 6, 1, tzinfo=Shifting())
print(july == july.astimezone(UTC), june == june.astimezone(UTC), hash(june) == hash(june.astimezone(UTC)))
print(hash(july) == hash(july.replace(fold=1)), july.astimezone(UTC).astimezone(Shifting()), attempt(july.tzname))
stamp = Stamp(2020, 2, 29, fold=1)
for made in stamp + timedelta(1), copy.replace(stamp, day=1), Stamp.fromordinal(9), pickle.loads(pickle.dumps(stamp)):
    print(repr(made), made.made_from)
print(stamp == date(2020, 2, 29), date.min, time.max, timedelta.max, timezone.min, timezone(timedelta()) is UTC)
print(timedelta(10**30, -86400 * 10**30), datetime.strptime("1 2 2003", "%d %m %Y"), time.fromisoformat("T24:00"))
for function, *args in [
    (date, 2021, 2, 29), (date, 0, 1, 1), (date, 1), (time, 24), (timedelta, "1"), (timedelta, 1e9), (timezone, timedelta(1)),
    (date.max.__add__, timedelta(1)), (timedelta(1).__mod__, timedelta()), (UTC.fromutc, june), (time().isoformat, "days"),
    (date.fromisocalendar, 2021, 53, 1), (datetime, 1, 1, 1, 0, 0, 0, 0, 5),
]:  # fmt: skip
    print(attempt(function, *args))
