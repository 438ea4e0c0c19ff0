# How each program of `instructions.rs` begins.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Generator, Iterable, Iterator

shared: object = 0


class Pair:
    def __init__(self, first: object, second: object) -> None:
        self.first = first
        self.second = second

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self, 'first', None)!r}, {self.second!r})"

    def __add__(self, other: object) -> object:
        return (self.first, other) if isinstance(other, int) else NotImplemented

    def __rsub__(self, other: object) -> object:
        return (other, self.second)

    def __lt__(self, other: object) -> bool:
        return self.first == other

    def swapped(self) -> object:
        return self.of(self.second, self.first)

    @classmethod
    def of(cls, first: object, second: object) -> object:
        return cls(first, second)


class Triple(Pair):
    def __init__(self, first: object, second: object, third: object = "third") -> None:
        self.third = third
        super().__init__(first, second)

    def __len__(self) -> int:
        return int(self.first != 0)

    def swapped(self) -> object:
        return (super().swapped(), self.third)


class Slotted:
    __slots__ = ("first", "kept")

    def __init__(self, first: object, kept: object) -> None:
        self.first = first
        self.kept = kept

    def __repr__(self) -> str:
        return f"Slotted({getattr(self, 'first', None)!r}, {self.kept!r})"

    @property
    def second(self) -> object:
        return self.kept


class Defaulted(Pair):
    """Its `second` is the class's, and its attributes are set in another order."""

    second: object = "default"

    def __init__(self, first: object, second: object) -> None:
        self.spare = second
        self.first = first
        del self.spare
        self.spare = first


class Exposed(Pair):
    """It has a real `__dict__`, which hides a method."""

    def __init__(self, first: object, second: object) -> None:
        vars(self).update(first=first, second=second, swapped=lambda: second)


class Labelled(str):
    """Its slots lie past its text, and one is a callee."""

    __slots__ = ("first", "swapped")

    def __init__(self, text: str) -> None:
        self.first: object = len(text)
        self.swapped = lambda: text[::-1]


def pack(first: object, second: object = "second", third: object = "third") -> object:
    return first, second, third


def gather(first: object, *rest: object, flag: object = False, **named: object) -> object:
    return first, rest, flag, named


def product(a: object, b: object) -> object:
    return a * b if isinstance(a, (int, float)) and isinstance(b, (int, float)) else None


def bounded(items: Iterable[object]) -> Iterable[object]:
    """What a loop can go over while its body changes `items`."""
    return items[:8] if isinstance(items, list) else items


def relay(items: Iterable[object], depth: int = 3) -> Iterator[object]:
    own = [depth]
    yield from relay(items, depth - 1) if depth else ([number, item] for number, item in enumerate(items))
    yield own


class Pause:
    def __await__(self) -> Generator[object]:
        yield ["pause"]


async def stream(items: Iterable[object], depth: int) -> AsyncIterator[object]:
    own = [depth]
    if depth:
        async for item in stream(items, depth - 1):
            yield item
    else:
        for number, item in enumerate(items):
            if number % 2:
                await Pause()
            yield [number, item]
    yield own


def drain(items: Iterable[object]) -> list[object]:
    """The items and the pauses of nested asynchronous generators, in the order in which they come."""
    seen: list[object] = []

    async def consume() -> None:
        async for item in stream(items, 2):
            seen.append(item)

    for request in consume().__await__():
        seen.append(request)
    return seen


def classify(subject: object) -> object:
    match subject:
        case str() | None:
            return "plain"
        case [first, *rest]:
            return rest, first
        case {"k": value}:
            return value
        case Pair(first=int(number), second=second):
            return number, second
    return None
