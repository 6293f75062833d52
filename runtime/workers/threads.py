"""A changing number of threads that all do the same job."""

import threading
from collections.abc import Sequence
from typing import Protocol

import torch

PATIENCE = 0.1  # seconds that a worker waits for work before it looks whether it should stop


class Worker(Protocol):
    def work(self, timeout: float) -> None: ...

    def finish(self) -> None:
        """Its thread's last call."""


class WorkerThreads:
    """A thread that is removed finishes the work in its hands first."""

    def __init__(self, name: str, workers: Sequence[Worker], torch_threads: int) -> None:
        self.count = 0
        self._name, self._workers, self._torch_threads = name, workers, torch_threads
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()
        self._closed = False
        self._failure: BaseException | None = None

    def resize(self, count: int) -> None:
        with self._changed:
            self.count = count
            self._changed.notify_all()
        for index in range(len(self._threads), count):
            name = f"{self._name}-{index}"
            self._threads.append(threading.Thread(None, self._serve, name, (index,), daemon=True))
            self._threads[-1].start()

    def _serve(self, index: int) -> None:
        def wanted() -> bool:
            return self._closed or index < self.count

        try:
            # The first call gives a thread the process's count; only then can it have its own.
            torch.get_num_threads()
            torch.set_num_threads(self._torch_threads)
            while True:
                with self._changed:
                    self._changed.wait_for(wanted)
                if self._closed:
                    return self._workers[index].finish()
                self._workers[index].work(PATIENCE)
        except BaseException as error:
            self._failure = error

    def attend(self) -> None:
        """Raise here what a thread has raised."""
        if self._failure:
            raise self._failure

    def close(self, timeout: float | None = None) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(timeout)


class InlineWorker(WorkerThreads):
    """One worker that takes its turn in the caller's thread."""

    def resize(self, count: int) -> None:
        self.count = count

    def attend(self) -> None:
        if self.count:
            self._workers[0].work(0)
