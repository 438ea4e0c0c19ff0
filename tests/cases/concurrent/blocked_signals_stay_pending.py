"""No thread of a collector's takes a signal that the program has blocked."""

import gc
import os
import signal
import time

gc.collect()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getpid(), signal.SIGUSR1)
time.sleep(0.01)
print(signal.sigpending(), signal.sigwait([signal.SIGUSR1]))
