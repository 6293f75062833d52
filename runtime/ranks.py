"""The ranks that torchrun starts: joining them, and the supervisors' messages between them."""

import io
import os
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import distributed
from torch.distributed.rendezvous import rendezvous

from ..config import Config, UserError
from ..networks.process_group import ProcessGroup, together
from ..system.machine import keep_share_of_cores

ROUND = 0.2  # seconds between messages


class Ranks:
    """Without torchrun there is one rank, which leads. The leader alone writes the run."""

    def __init__(self) -> None:
        self.rank, self.size = _number("RANK", 0), _number("WORLD_SIZE", 1)
        if "LOCAL_WORLD_SIZE" not in os.environ:  # other launchers set those two as well
            self.rank, self.size = 0, 1
        self.leads = self.rank == 0
        self._restarted = _number("TORCHELASTIC_RESTART_COUNT", 0) > 0
        self.group = ProcessGroup()
        self._talk: Any = None
        self._messenger = ThreadPoolExecutor(1)
        if self.size > 1:
            _keep_share_of_machine(_number("LOCAL_RANK", 0), _number("LOCAL_WORLD_SIZE", 1))
            store, _, _ = next(rendezvous("env://"))
            store = distributed.PrefixStore(self._attempt(store), store)  # type: ignore[attr-defined]
            distributed.init_process_group(
                "gloo", store=store, rank=self.rank, world_size=self.size
            )

    def _attempt(self, store: Any) -> str:
        """A name for this start of the ranks, on which all of them agree.

        torchrun's store outlives a restart, and still holds the dead ranks' addresses. Its count
        of restarts will not do for a name, because only the machine that had the failure adds one.
        """
        name = uuid.uuid4().hex
        if self._restarted:
            store.set("restarted", "")
        if not self.leads:
            store.set(f"asker {self.rank}", name)
            name = store.get(f"answer to {name}").decode()
            store.add(f"joined {name}", 1)
        while self.leads and store.add(f"joined {name}", 0) < self.size - 1:
            for rank in range(1, self.size):  # again and again, since an asker may be a dead one
                store.set(f"answer to {store.get(f'asker {rank}').decode()}", name)
            time.sleep(0.05)
        self._restarted = store.check(["restarted"])
        return name

    def form_group(self, config: Config, device: torch.device) -> None:
        if self.size > 1:
            devices = [self._pass(device.type, rank) for rank in range(self.size)]
            if len(set(devices)) > 1:
                raise UserError(
                    f"There are {self.size} ranks, but only {devices.count('cuda')} have a GPU. "
                    "Start one rank for each GPU, or add --device cpu."
                )
            timeout = timedelta(seconds=config.workers.frozen_after)
            backends = "gloo", "gloo", "nccl" if device.type == "cuda" else "gloo"
            self._talk, *groups = (distributed.new_group(None, timeout, b) for b in backends)
            self.group = ProcessGroup(*groups)

    def restarts(self, config_file: Path) -> bool:
        """Whether torchrun has restarted this job, and the run with that file is the job's own."""
        if not (self._restarted and config_file.exists()):
            return False
        return config_file.stat().st_mtime > psutil.Process(os.getppid()).create_time()

    def leaders(self, value: Any) -> Any:
        """The leader's value."""
        return value if self.size == 1 else self._pass(value, 0)

    def exchange(self, message: Any) -> Future[list[Any]]:
        """Every rank's message, after a short while."""

        def gather() -> list[Any]:
            time.sleep(ROUND)
            return [self._pass(message, source) for source in range(self.size)]

        return self._messenger.submit(gather)

    def _pass(self, value: Any, source: int) -> Any:
        """Plain data only: it is read as checkpoints are, so that a message runs no code."""
        data = io.BytesIO()
        torch.save(value if source == self.rank else None, data)
        payload = torch.frombuffer(data.getbuffer(), dtype=torch.uint8)
        size = torch.tensor(len(payload))
        with together():
            distributed.broadcast(size, source, self._talk)
            if source != self.rank:
                payload = torch.empty(int(size), dtype=torch.uint8)
            distributed.broadcast(payload, source, self._talk)
        if source == self.rank:
            return value
        return torch.load(io.BytesIO(payload.numpy().data), weights_only=True)

    def close(self) -> None:
        self._messenger.shutdown()
        if self.size > 1:
            distributed.destroy_process_group()


def _number(name: str, default: int) -> int:
    return int(os.environ.get(name, default))


def _keep_share_of_machine(index: int, count: int) -> None:
    keep_share_of_cores(index, count)
    # Before CUDA starts, so that in every thread "cuda" is this rank's GPU.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = list(map(str, range(count))) if visible is None else visible.split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = "".join(gpus[index : index + 1])
