# What a signal handler raises never ends a delegating generator without passing through its delegate.
import signal


def leaf():
    while True:
        yield 1


def relay(source):
    yield from source


def give_up(number, frame):
    raise TimeoutError


signal.signal(signal.SIGALRM, give_up)
bypassed = 0
for turn in range(600):
    innermost = chain = leaf()
    for _ in range(2 + turn % 5):
        chain = relay(chain)
    next(chain)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0001)
        for _ in chain:
            pass
    except TimeoutError:
        bypassed += chain.gi_frame is None and innermost.gi_frame is not None
print(bypassed)
