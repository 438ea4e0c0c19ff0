"""`sqlite3`."""

import datetime
import os
import sqlite3
import tempfile
import threading
import time
import warnings

warnings.simplefilter("ignore", ResourceWarning)


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error, getattr(error, "sqlite_errorname", ""))


db = sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)
sqlite3.register_adapter(datetime.date, datetime.date.isoformat)
sqlite3.register_converter("day", lambda text: datetime.date.fromisoformat(text.decode()))
db.execute("create table t (id integer primary key, name unique, born day, data blob)")
rows = [(name, datetime.date(2000, number, 1), bytes(number)) for number, name in enumerate("bäca", 1)]
print(db.executemany("insert into t values (null, ?, ?, ?)", rows).rowcount, db.in_transaction)
db.commit()
cursor = db.execute("select * from t where id > :least", {"least": 1})
print([column[0] for column in cursor.description], cursor.fetchone(), len(cursor.fetchall()), cursor.fetchone())
attempt(lambda: db.execute("insert into t (name) values ('a')"))
for sql, values in [("select ?", [object()]), ("select ?", [1 << 63]), ("select ?", []), ("select 1; select 2", [])]:
    attempt(lambda: db.execute(sql, values))
db.row_factory = sqlite3.Row
row = db.execute("select 1.5 as Real, null as empty").fetchone()
print(row["real"], row[-1], dict(row), db.execute("pragma foreign_keys").fetchone()[:])
db.row_factory = None


class Total:
    def __init__(self):
        self.items = []

    def step(self, item):
        self.items.append(item)

    def inverse(self, item):
        self.items.remove(item)

    def value(self):
        return sum(self.items)

    finalize = value


db.create_function("count_of", 1, lambda table: db.execute(f"select count(*) from {table}").fetchone()[0])
db.create_function("fail", 0, lambda: 1 / 0)
db.create_window_function("running", 1, Total)
db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
print(db.execute("select count_of('t'), running(id), sqrt(4) from t").fetchall())
print(db.execute("select name, running(id) over (rows 1 preceding) from t order by name collate backwards").fetchall())
attempt(lambda: db.execute("select fail()"))
db.set_authorizer(lambda action, *names: sqlite3.SQLITE_DENY if "data" in names else sqlite3.SQLITE_OK)
attempt(lambda: db.execute("select data from t"))
db.set_authorizer(None)

db.set_trace_callback(print)
db.rollback()
with db:
    db.execute("update t set name = ? where id = 1", ["it's"])
db.set_trace_callback(None)
with db.blobopen("t", "data", 4) as blob:
    blob.write(b"ab")
    blob[-1] = 33
    print(blob[:], blob.read(), len(blob))
    attempt(lambda: blob.write(b"more"))

copy = sqlite3.connect(":memory:")
db.backup(copy, pages=1)
copy.deserialize(copy.serialize())
print(copy.execute("select max(data) from t").fetchone())
copy.close()
attempt(copy.cursor)


def look_up():
    own = sqlite3.connect(":memory:")
    own.create_function("twice", 1, lambda number: time.sleep(0) or 2 * number)
    for number in range(20):
        counts.extend(own.execute("select twice(?)", [number]).fetchone())
    own.close()


counts = []
threads = [threading.Thread(target=look_up) for _ in range(3)]
for action in (threading.Thread.start, threading.Thread.join):
    for thread in threads:
        action(thread)
print(sum(counts))

# Dropped cursors and connections hold no locks.
db.execute("select * from t").fetchone()
db.execute("drop table t")
with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "file.db")
    first = sqlite3.connect(path)
    first.executescript("create table t (n); insert into t values (1), (2);")
    first.execute("select * from t").fetchone()
    with sqlite3.connect(path, timeout=60) as second:
        second.execute("insert into t values (3)")
    first.execute("begin exclusive")
    attempt(lambda: sqlite3.connect(path, timeout=0.03).execute("select * from t"))
    first.close()
    second.close()
db.close()
