"""Sphinx builds the HTML manual of a made-up library, with cross-references, tables and highlighted code.

Each page is a large tree whose nodes point to their parents. It is built, pickled, dropped, loaded
again and written, so much of the heap is cyclic garbage that has already survived some collections.
CPython 3.13 withdrew its incremental collector over such a build.
"""

import io
import random
import tempfile
from pathlib import Path

import support.packages  # noqa: F401
from sphinx.application import Sphinx
from support import Checksum, by_size, check, vocabulary

PAGES, CLASSES = by_size(quick=(3, 6), full=(11, 12))
METHODS = 4
WORDS = vocabulary(600)

CONFIGURATION = """\
project = "Library"
html_theme = "alabaster"
html_copy_source = False
"""


def sentence(rng: random.Random) -> str:
    first, *words = rng.choices(WORDS, k=10)
    target = f"part{rng.randrange(PAGES)}.Widget{rng.randrange(CLASSES)}"
    words[1] = f"*{words[1]}*"
    words[4] = f"``{words[4]}``"
    words[6] = rng.choice([f":class:`{target}`", f":meth:`~{target}.method{rng.randrange(METHODS)}`"])
    return f"{first.title()} {' '.join(words)}."


def describe_method(rng: random.Random, number: int) -> str:
    name, option = rng.sample(WORDS, 2)
    return f"""
   .. method:: method{number}({name}: list[int], *, {option}: str | None = None) -> dict[str, int]

      {sentence(rng)}

      :param {name}: {sentence(rng)}
      :param {option}: {rng.choice(WORDS)}
      :raises ValueError: {rng.choice(WORDS)}
"""


def describe_class(rng: random.Random, number: int) -> str:
    title, name, item = rng.sample(WORDS, 3)
    methods = "".join(describe_method(rng, method) for method in range(METHODS))
    rows = "".join(f"   * - ``{word}``\n     - {sentence(rng)}\n" for word in rng.sample(WORDS, 3))
    return f"""
{title.title()}
{"-" * len(title)}

{sentence(rng)} {sentence(rng)}

.. code-block:: python

   with Widget{number}("{name}", size={rng.randrange(100)}) as {name}:
       for {item} in {name}.method0([1, 2, 3]):
           print(f"{{{item}}}: done")

.. class:: Widget{number}(name: str, size: int = 0)

   .. note:: {sentence(rng)}
{methods}
.. list-table::

{rows}"""


def write_sources(folder: Path) -> None:
    rng = random.Random(1)
    (folder / "conf.py").write_text(CONFIGURATION)
    (folder / "index.rst").write_text("Library\n=======\n\n.. toctree::\n   :glob:\n\n   part*\n")
    for page in range(PAGES):
        heading = f"Part {page}\n==========\n\n.. module:: part{page}\n"
        classes = "".join(describe_class(rng, number) for number in range(CLASSES))
        (folder / f"part{page}.rst").write_text(heading + classes)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source"), Path(folder, "html")
        source.mkdir()
        write_sources(source)
        warnings = io.StringIO()
        application = Sphinx(source, source, output, Path(folder, "doctrees"), "html", status=None, warning=warnings)
        application.build()
        check(not warnings.getvalue(), warnings.getvalue())

        checksum = Checksum()
        pages = sorted(output.glob("*.html"))
        links = 0
        for path in [*pages, output / "searchindex.js"]:
            text = path.read_bytes()
            links += text.count(b'class="reference internal"')
            checksum.add(text)
    objects = len(application.env.domains["py"].objects)
    print(f"{len(pages)} pages, {objects} objects, {links} links, checksum {checksum}")


if __name__ == "__main__":
    main()
