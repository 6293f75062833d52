"""What this machine lets a run use: cores, memory, and a fair place among other runs."""

import contextlib
import ctypes
import errno
import gc
import itertools
import math
import os
import platform
import socket
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")


def allowed_cores() -> list[int] | None:
    """None where there is no affinity call (macOS)."""
    process = psutil.Process()
    return process.cpu_affinity() if hasattr(process, "cpu_affinity") else None


def _limits(root: Path, name: str) -> Iterator[list[str]]:
    """The words of a cgroup file, in this process's group and in each above it."""
    own = Path("/proc/self/cgroup")
    group = Path(own.read_text().split(":")[-1].strip() if own.exists() else "/")
    for level in (group, *group.parents):
        with contextlib.suppress(OSError):
            yield Path(f"{root}{level}", name).read_text().split()


def usable_cores(root: Path = CGROUPS) -> int:
    """The allowed cores, or this rank's share of the cgroup's quota if that is less."""
    quotas = list(_limits(root, "cpu.max"))
    version_1 = (_limits(root / "cpu", f"cpu.cfs_{name}_us") for name in ("quota", "period"))
    quotas += [quota + period for quota, period in zip(*version_1, strict=True)]
    limits = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit()]
    share = [max(1, limit // int(os.environ.get("LOCAL_WORLD_SIZE", 1))) for limit in limits]
    return min([len(allowed_cores() or range(os.cpu_count() or 1)), *share])


def keep_share_of_cores(index: int, count: int) -> None:
    """Leave the other shares to the other ranks on this machine."""
    if cores := allowed_cores():
        first, end = (len(cores) * n // count for n in (index, index + 1))
        psutil.Process().cpu_affinity(cores[first : max(end, first + 1)])


def usable_memory(root: Path = CGROUPS) -> int:
    limits = [*_limits(root, "memory.max"), *_limits(root / "memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(int(n) for (n,) in limits if n.isdigit())])


def cores_to_pin() -> list[int]:
    """The allowed cores, in the order in which to take them."""
    cores = allowed_cores() or []
    if usable_cores() < len(cores):
        # Under a quota, other containers share these cores and cannot see our claims.
        load = dict(enumerate(psutil.cpu_percent(0.2, percpu=True)))
        cores.sort(key=lambda core: load.get(core, 0))
    return cores


def claim_core(cores: list[int], claims: contextlib.ExitStack, name: str = "joyride") -> int:
    """The first core that the fewest actors of any run have claimed. `claims` holds it.

    A claim is a socket address in Linux's abstract namespace: no file, so no permissions either.
    """
    claim = claims.enter_context(socket.socket(socket.AF_UNIX))
    for layer in itertools.count():
        for core in cores:
            try:
                claim.bind(f"\0{name}-core-{core}-{layer}")
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
            return core
    raise AssertionError


def keep_freed_memory() -> None:
    """Stop glibc from returning each minibatch's tensors to the kernel, and faulting them back."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in ((trim_threshold, 2**28), (top_pad, 2**26), (mmap_threshold, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)


@contextlib.contextmanager
def no_garbage_collection() -> Iterator[None]:
    restore = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    try:
        yield
    finally:
        restore()


class Usage:
    """The processor time and memory of this process and its children."""

    def __init__(self) -> None:
        self._known: dict[int, psutil.Process] = {}  # each remembers its last reading

    def read(self, children: list[int]) -> dict[str, float]:
        known, self._known = self._known, {}
        percent = memory = 0.0
        for pid in (os.getpid(), *children):
            with contextlib.suppress(psutil.Error):
                process = self._known[pid] = known.get(pid) or psutil.Process(pid)
                percent += process.cpu_percent()
                memory += process.memory_info().rss
        return {"system/cpu_percent": percent, "system/memory_mb": memory / 2**20}


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
