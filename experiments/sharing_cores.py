"""Runs a sweep's tasks side by side, each in a process of its own on its share of the cores."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

import psutil

from ..config import UserError
from ..runtime.display.status import Display
from ..system.machine import cores_to_pin, usable_cores, usable_memory
from ..system.signals import stop_on_signals
from ..system.text import clock
from .grid import PLAN, Tasks

RUN_BYTES = 3 * 2**30  # of a run with a full replay buffer
TAIL = 4096  # bytes of a log
HOME = Path(__file__).resolve().parents[1]  # a checkout, or the installed package
TASK = f"import joyride.cli, {__name__} as s; s.stop_with_sweep(); joyride.cli.main()"


class Share(NamedTuple):
    cores: list[int]  # empty where processes cannot be pinned
    gpu: str | None


class Job(NamedTuple):
    index_: int
    share: Share
    log: Path
    process: subprocess.Popen[bytes]

    def last_line(self) -> str:
        with self.log.open("rb") as file:
            file.seek(max(0, self.log.stat().st_size - TAIL))
            return file.read().decode(errors="replace").strip().rpartition("\n")[2]

    def hang_up(self) -> None:
        """Close its input, which asks it to stop if it is still running."""
        assert self.process.stdin
        self.process.stdin.close()


def run_all(tasks: Tasks, folder: Path, cores: int | None) -> None:
    total, finished = len(tasks.names), tasks.finished()
    waiting = deque(index for index in range(total) if index not in finished)
    free, jobs, failed = _shares(total, cores), list[Job](), 0
    began, done = time.monotonic(), len(finished)
    with stop_on_signals() as stop, contextlib.closing(Display()) as display:
        display.say(f"{total} tasks in {folder}, {len(free)} at a time. {done} are finished.")
        while jobs or (waiting and not stop.is_set()):
            while free and waiting and not stop.is_set():
                jobs.append(_start(waiting.popleft(), free.pop(), folder))
            time.sleep(0.05)
            for job in jobs if stop.is_set() else ():
                job.hang_up()
            for job in [job for job in jobs if job.process.poll() is not None]:
                job.hang_up()
                jobs.remove(job)
                free.append(job.share)
                name = tasks.names[job.index_]
                if not job.process.returncode:
                    done += 1
                    display.say(f"[{done}/{total}] {name}: finished")
                elif not stop.is_set():
                    failed += 1
                    display.say(f"[{done}/{total}] {name}: failed. {job.last_line()} See {job.log}")
            if display.live:
                lines = [f"{tasks.names[job.index_]}: {job.last_line()[:60]}" for job in jobs]
                display.status(done / total, [clock(time.monotonic() - began), *lines])
    print(tasks.conclusion())
    if done < total:
        cause = f"{failed} failed" if failed else "the sweep was stopped"
        raise UserError(f"{done} of {total} tasks are finished, and {cause}. Repeat it to go on.")


def _shares(tasks: int, each: int | None) -> list[Share]:
    """Every task gets as many cores, so that a budget in time means the same for all."""
    cores = usable_cores()
    if each and each > cores:
        raise UserError(f"cores is {each}, and this machine lends {cores}.")
    count = max(1, min(tasks, cores // (each or 1), usable_memory() // RUN_BYTES))
    each, order, gpus = each or cores // count, cores_to_pin(), _gpus()
    return [
        Share(order[n * each : (n + 1) * each], gpus[n % len(gpus)] if gpus else None)
        for n in range(count)
    ]


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.split(",")
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


def _start(index: int, share: Share, folder: Path) -> Job:
    home = HOME if (HOME / "joyride.py").exists() else HOME.parent
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(home)]))
    variables = os.environ | {"PYTHONPATH": paths}
    variables |= {"CUDA_VISIBLE_DEVICES": share.gpu} if share.gpu else {}
    command = [
        sys.executable,
        "-P",
        "-c",
        TASK,
        "sweep",
        f"--config={folder / PLAN}",
        f"--sweep-dir={folder}",
        f"--index={index}",
    ]
    (log := folder / "logs" / f"{index}.log").parent.mkdir(exist_ok=True)
    with log.open("a") as file:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, env=variables
        )
    if share.cores:
        psutil.Process(process.pid).cpu_affinity(share.cores)
    return Job(index, share, log, process)


def stop_with_sweep() -> None:
    """A task's input closes when the sweep stops or is killed. The task then saves and ends."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
