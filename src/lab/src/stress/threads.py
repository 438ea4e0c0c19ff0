# What each program of `threads.rs` adds to the prelude of `watching.rs`.
import _contextvars
import _thread
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

    from watching import Action, Mortal, Ring, allocate, make_cycles, require, use

# The steps that are left, the next one last. None stands for leaving a place.
schedule: list[tuple[int, Action | None]] = []
# A thread waits for its own lock, which the one before it releases.
turns: list[_thread.LockType] = []
collecting: list[bool] = []
shared = [("0", [0])]
own = _thread._local()
variable: _contextvars.ContextVar[object] = _contextvars.ContextVar("variable", default=None)


def serve() -> None:
    """Takes this thread's steps, and waits for the others', until one leaves or none is left."""
    held = [(str(n), [n]) for n in range(8)]
    while schedule:
        if schedule[-1][0] != own.number:
            turns[schedule[-1][0]].release()
            turns[own.number].acquire()
        elif action := schedule.pop()[1]:
            action()
        else:
            break
    require(all(text == str(box[0]) for text, box in held), "a waiting thread's variable changed")


def inside_call(depth: int = 20) -> None:
    mortal = Mortal()
    if depth:
        inside_call(depth - 1)
    else:
        serve()
    require(not mortal.entry[0], "a waiting thread's variable was finalized")


def inside_handler() -> None:
    try:
        raise LookupError([own.number])
    except LookupError as error:
        serve()
        require(sys.exception() is error and error.args == ([own.number],), "a thread lost its exception")


def inside_generator() -> None:
    def steps(text: str) -> Iterator[str]:
        yield text
        serve()
        yield text + "!"

    require(list(steps(str(own.number))) == [f"{own.number}", f"{own.number}!"], "a running generator changed")


def inside_sort() -> None:
    def key(box: list[int]) -> str:
        if box == [1]:
            serve()
        return str(box)

    require(sorted(([n] for n in (2, 1, 0)), key=key) == [[0], [1], [2]], "a sort in progress changed")


class Displayed:
    def __repr__(self) -> str:
        serve()
        return "it"


def inside_display() -> None:
    require(repr([[Displayed()], shared[:0]]) == "[[it], []]", "a repr in progress changed")


def inside_context() -> None:
    def work() -> None:
        variable.set(value := [own.number])
        serve()
        require(variable.get() is value, "a thread lost its context")

    _contextvars.copy_context().run(work)


def inside_local() -> None:
    local = _thread._local()
    local.cycle = local, Mortal()
    serve()
    require(local.cycle[0] is local, "a thread lost its local attribute")


def serve_if_in_time() -> tuple[Action, list[int]]:
    """What a finalizer can call. It does nothing in another thread, or once the list is empty."""
    permit = [own.number]

    def action() -> None:
        if permit == [getattr(own, "number", None)]:
            permit.clear()
            serve()

    return action, permit


def inside_cascade() -> None:
    action, permit = serve_if_in_time()
    doomed = [Mortal(), Mortal(action), Mortal()]
    collecting.append(True)
    del doomed
    permit.clear()
    collecting.pop()


def inside_collection() -> None:
    if not collecting:
        action, permit = serve_if_in_time()
        collecting.append(True)
        Ring([Mortal(), Mortal(action), Mortal()])
        gc.collect()
        permit.clear()
        collecting.pop()


def spy() -> None:
    frame: FrameType | None
    for frame in sys._current_frames().values():
        while frame:
            use(list(frame.f_locals.values()))
            frame = frame.f_back


def share() -> None:
    text, box = shared[0]
    require(text == str(box[0]), "a shared object changed")
    shared[0] = str(box[0] + 1), [box[0] + 1]


def take_part(number: int, finished: _thread.LockType) -> None:
    own.number = number
    if number:
        turns[number].acquire()
    while schedule:
        serve()
    with finished:
        for turn in turns:
            if turn.locked():
                turn.release()
    for _ in range(4):
        allocate(10)
        make_cycles(2)
        share()


def run(count: int, steps: list[tuple[int, Action | None]]) -> None:
    schedule.extend(reversed(steps))
    turns.extend(_thread.allocate_lock() for _ in range(count))
    for turn in turns:
        turn.acquire()
    finished, interval = _thread.allocate_lock(), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    others = [_thread.start_joinable_thread(lambda n=n: take_part(n, finished)) for n in range(1, count)]  # type: ignore[misc]
    take_part(0, finished)
    for thread in others:
        thread.join()
    sys.setswitchinterval(interval)
