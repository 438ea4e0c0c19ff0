import re
import signal

endless = re.compile("(a|aa)+$")
text = "a" * 200 + "b"


def give_up(number, frame):
    raise TimeoutError


signal.signal(signal.SIGALRM, give_up)
for use in [endless.match, endless.findall, endless.split, lambda text: endless.sub("", text), lambda text: next(endless.finditer(text))]:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        use(text)
    except TimeoutError:
        print("interrupted")

signal.signal(signal.SIGALRM, lambda number, frame: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
print(re.search("(?!(a|aa)+c)a", "a" * 27 + "b"), re.search("(?!(a|aa)+c|a)", "a" * 25 + "b"))
signal.setitimer(signal.ITIMER_REAL, 0)
