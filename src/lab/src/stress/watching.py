# How each program of `watching.rs` begins. It imports only what is built in, to keep the heap small.
import gc
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType

    type Action = Callable[[], object]

waiting: dict[str, list[Action]] = {"start": [], "stop": []}
phases: list[tuple[str, int]] = []
faults: list[str] = []
# How often each finalizer and callback has run.
accounts: list[list[int]] = []
references: list[object] = []


def require(condition: object, fault: str) -> None:
    if not condition:
        faults.append(fault)


class Account:
    def __init__(self, action: Action | None = None) -> None:
        self.action, self.entry = action, [0]
        accounts.append(self.entry)

    def settle(self, _: object = None) -> None:
        self.entry[0] += 1
        if self.action:
            self.action()


class Mortal(Account):
    def __del__(self) -> None:
        self.settle()


class Ring:
    def __init__(self, load: object = None) -> None:
        self.me, self.load = [self], load


def monitor(phase: str, info: dict[str, int]) -> None:
    phases.append((phase, info["generation"]))
    if waiting[phase]:
        waiting[phase].pop()()


def now(action: Action) -> None:
    action()


def at_start(action: Action) -> None:
    waiting["start"].append(action)


def at_stop(action: Action) -> None:
    waiting["stop"].append(action)


def in_finalizer(action: Action) -> None:
    Ring(Mortal(action))


def in_prompt_finalizer(action: Action) -> None:
    Mortal(action)


def in_weak_callback(action: Action) -> None:
    references.append(ref(Ring(), Account(action).settle))


def in_abandoned_generator(action: Action) -> None:
    def steps(account: Account) -> Iterator[None]:
        try:
            yield
        finally:
            account.settle()

    generator = steps(Account(action))
    next(generator)
    Ring(generator)


def make_cycles(count: int) -> None:
    for _ in range(count):
        Ring(Mortal())


def allocate(count: int) -> None:
    pairs = [(str(n), [n]) for n in range(count)]
    require(all(text == str(box[0]) for text, box in pairs), "a live object changed")


def use(objects: list[object]) -> None:
    for each in objects:
        if type(each) is tuple or type(each) is list:
            list(map(type, each))
        elif type(each) is Ring:
            require(getattr(each, "me", [each])[0] is each, "a listed object is broken")


def find_referrers() -> None:
    ring = Ring()
    require(any(holder is ring.me for holder in gc.get_referrers(ring)) or gc.get_freeze_count(), "a referrer is missing")
    use(gc.get_referrers(Ring, Mortal))


def follow_referents() -> None:
    level: list[object] = [Ring(), Account, monitor, references[-1:]]
    for _ in range(3):
        level = gc.get_referents(*level[:30])
        use(level)


def read_frames() -> None:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        use(list(frame.f_locals.values()))
        frame = frame.f_back


def write_frame(depth: int) -> None:
    variable: object = Mortal()
    frame = sys._getframe()

    def descend(levels: int) -> None:
        if levels:
            return descend(levels - 1)
        allocate(100)
        frame.f_locals["variable"] = [str(depth)]
        allocate(100)

    descend(depth)
    require(variable == [str(depth)], "a write to f_locals was lost")


def close_accounts() -> None:
    # An action that is taken now may leave more garbage, frozen or saved. No program has so many.
    for _ in range(100):
        gc.unfreeze()
        gc.set_debug(0)
        gc.garbage.clear()
        gc.collect()
        # In this order: a collection can start between the two tests, and an action that it takes opens accounts.
        if not any(waiting.values()) and all(entry[0] for entry in accounts):
            break
    gc.callbacks.remove(monitor)
    gc.unfreeze()
    gc.set_debug(0)
    gc.set_threshold(*thresholds)
    gc.garbage.clear()
    require(all(entry[0] for entry in accounts), "a finalizer or callback never ran")
    require(all(entry[0] < 2 for entry in accounts), "a finalizer or callback ran twice")
    require(survivors_entry[0] == 0, "a reachable object was finalized")
    pairs = [(("start", generation), ("stop", generation)) for _, generation in phases[::2]]
    require(pairs == list(zip(phases[::2], phases[1::2])), "the starts and stops of collections disagree")
    print(*faults or ["the accounts balance"], sep="\n")


survivor = Ring(Mortal())
survivors_entry = accounts.pop()
thresholds = gc.get_threshold()
gc.callbacks.append(monitor)
