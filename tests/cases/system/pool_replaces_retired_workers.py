"""A pool whose workers retire goes on until its work is done, even after shutdown(wait=False)."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

if __name__ == "__main__":
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=2)
    futures = [pool.submit(abs, -number) for number in range(5)]
    pool.shutdown(wait=False)
    print([future.result(timeout=120) for future in futures])
