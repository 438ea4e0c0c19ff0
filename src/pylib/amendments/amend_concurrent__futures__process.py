"""The packed pool can wait for ever once its workers have retired at `max_tasks_per_child`."""

from concurrent.futures.process import ProcessPoolExecutor, _ExecutorManagerThread
from typing import Any

# Inserted at the end.


def _start_successor(manager: Any) -> str | None:
    """Starts a worker in place of one that has retired, if there could be work for it. Returns why it could not."""
    from types import SimpleNamespace

    executor = manager.executor_reference()
    if executor is None:
        return "the executor was garbage collected"
    if getattr(executor, "_force_shutting_down", False):
        return "the workers are being shut down by force"
    if len(manager.processes) >= executor._max_workers or manager.is_shutting_down() and not manager.pending_work_items:
        return None
    # After `shutdown(wait=False)`, only the manager has these.
    parts = {"_call_queue": manager.call_queue, "_result_queue": manager.result_queue, "_processes": manager.processes}
    try:
        type(executor)._spawn_process(SimpleNamespace(vars(executor) | parts))
    except Exception as error:
        return f"a replacement worker could not be started: {error!r}"
    return None


def _take_result(self: Any, result: Any, take: Any = _ExecutorManagerThread.process_result_item) -> None:
    take(self, result)
    if result.exit_pid is None:
        return
    self.processes.pop(result.exit_pid).join()
    result.exit_pid = None
    with self.shutdown_lock:
        problem = _start_successor(self)
    if problem and not self.processes:
        self.terminate_broken([problem])
        # It ends only the manager's thread.
        raise SystemExit


def _kill_for_good(self: Any, operation: str, kill: Any = vars(ProcessPoolExecutor)["_force_shutdown"]) -> None:
    with self._shutdown_lock:
        self._force_shutting_down = True
    kill(self, operation)


setattr(_ExecutorManagerThread, "process_result_item", _take_result)
setattr(ProcessPoolExecutor, "_force_shutdown", _kill_for_good)
