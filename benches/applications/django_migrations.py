"""Django derives a history of migrations from a changing schema, applies it to SQLite, and undoes the last few.

Each step builds new classes for the models that it touches and for those related to them. A class,
its options and its fields are one large cycle, with weak references to it, that lives for a few steps.
"""

import random

import support.packages  # noqa: F401
import django
from django.conf import settings
from django.db import connection, models
from django.db.migrations import Migration
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.questioner import MigrationQuestioner
from django.db.migrations.state import ModelState, ProjectState
from support import Checksum, by_size, check, vocabulary

RELEASES, UNDONE = by_size(quick=(24, 4), full=(70, 10))
APP = "shop"
ROWS = 5


def make_field(rng: random.Random) -> models.Field:
    match rng.randrange(4):
        case 0:
            return models.CharField(max_length=rng.randrange(20, 200), default="")
        case 1:
            return models.IntegerField(default=rng.randrange(10), db_index=True)
        case 2:
            return models.BooleanField(default=False)
        case _:
            return models.DateField(null=True)


def next_release(schema: ProjectState, rng: random.Random, names: list[str]) -> ProjectState:
    """Return the schema with a new model, and with a field added to one old model and changed in another."""
    schema = schema.clone()
    existing = list(schema.models.values())
    fields = {"id": models.AutoField(primary_key=True)} | {names.pop(): make_field(rng) for _ in range(4)}
    if existing:
        owner = f"{APP}.{rng.choice(existing).name_lower}"
        fields["owner"] = models.ForeignKey(owner, models.CASCADE, null=True)
        if len(existing) % 4 == 0:
            fields["related"] = models.ManyToManyField(f"{APP}.{rng.choice(existing).name_lower}", related_name="+")
        rng.choice(existing).fields[names.pop()] = make_field(rng)
        changed = rng.choice(existing).fields
        changed[list(changed)[1]] = models.TextField(null=True, help_text=names.pop())
    schema.add_model(ModelState(APP, names.pop().title(), fields))
    return schema


def make_migrations() -> list[Migration]:
    rng = random.Random(1)
    names = vocabulary(RELEASES * 8)
    questioner = MigrationQuestioner(specified_apps={APP})
    schema = ProjectState()
    history: list[Migration] = []
    for release in range(RELEASES):
        previous, schema = schema, next_release(schema, rng, names)
        graph = make_executor(history).loader.graph
        detector = MigrationAutodetector(previous, schema.clone(), questioner)
        history += detector.changes(graph, migration_name=f"release_{release}")[APP]
    return history


def make_executor(history: list[Migration]) -> MigrationExecutor:
    """Return an executor that knows these migrations, as if it had imported them."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    for migration in history:
        graph.add_node((APP, migration.name), migration)
        for dependency in migration.dependencies:
            graph.add_dependency(migration, (APP, migration.name), dependency)
    return executor


def migrate(history: list[Migration], target: Migration) -> ProjectState:
    return make_executor(history).migrate([(APP, target.name)])


def describe_database() -> str:
    checksum = Checksum()
    rows = 0
    with connection.cursor() as cursor:
        tables = [name for name in connection.introspection.table_names(cursor) if name.startswith(APP)]
        for table in tables:
            columns = cursor.execute(f"PRAGMA table_info({table})").fetchall()
            checksum.add(repr((table, sorted(column[1:] for column in columns))))
            rows += cursor.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]
    return f"{len(tables)} tables, {rows} rows, checksum {checksum}"


def main() -> None:
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
    django.setup()
    history = make_migrations()
    check(len(history) == RELEASES, "each release has one migration")
    print(f"{len(history)} migrations, {sum(len(migration.operations) for migration in history)} operations")

    for model in migrate(history, history[RELEASES // 2]).apps.get_models():
        model.objects.bulk_create(model() for _ in range(ROWS))
    migrate(history, history[-1])
    print("forwards:", describe_database())
    migrate(history, history[-1 - UNDONE])
    print("backwards:", describe_database())


if __name__ == "__main__":
    main()
