"""What differs between a CPU and a GPU: choosing one, precision, streams and CUDA graphs."""

import contextlib
import timeit
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor
from torch.utils._pytree import tree_leaves

from ..config import UserError
from ..system.machine import no_garbage_collection, usable_memory


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError(f"device is cuda, but torch {torch.__version__} finds no such GPU here.")
    try:
        torch.ones(1, device="cuda").add(1).item()  # a GPU can be too old or too new for a build
    except RuntimeError as error:
        cause = f"torch {torch.__version__} cannot use this GPU: {str(error).splitlines()[0]}"
        if name == "cuda":
            raise UserError(f"device is cuda, but {cause}") from None
        warnings.warn(f"Using the CPU, because {cause}", stacklevel=1)
        return torch.device("cpu")
    return torch.device("cuda")


def choose_precision(device: torch.device) -> str:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and far slower."""
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"

    def seconds(dtype: torch.dtype) -> float:
        x = torch.ones(8, 64, 21, 21, dtype=dtype).contiguous(memory_format=torch.channels_last)
        weight = torch.ones(32, 64, 2, 2, dtype=dtype)
        return min(timeit.repeat(lambda: torch.conv2d(x, weight), number=1, repeat=10))

    return "bfloat16" if seconds(torch.bfloat16) < 0.9 * seconds(torch.float32) else "float32"


def device_memory(device: torch.device) -> int:
    """In bytes."""
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else usable_memory()


def host_buffer(shape: Sequence[int], dtype: DTypeLike, device: torch.device) -> Tensor:
    """Memory from which `device` can copy while the host goes on."""
    zeros = torch.from_numpy(np.zeros(shape, dtype))
    return zeros.pin_memory() if device.type == "cuda" else zeros


class DeviceStream:
    """On CUDA, a stream of one thread's own, so that predictions do not queue behind updates."""

    def __init__(self, device: torch.device, urgent: bool = False) -> None:
        self._stream = torch.cuda.Stream(priority=-urgent) if device.type == "cuda" else None

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        """What is started inside has finished on leaving, so any other thread may use it."""
        if self._stream is None:
            yield
            return
        with torch.cuda.stream(self._stream):
            yield
        self._stream.synchronize()

    def graphed[R](self, function: Callable[..., R], *examples: Any) -> Callable[..., R]:
        """On CUDA, `function` as one graph launch for tensors shaped like those in `examples`.

        It is run on the examples a few times first. Each call overwrites the last call's result.
        No other thread may use the GPU meanwhile.
        """
        if self._stream is None:
            return function
        torch.cuda.synchronize()
        with self():
            for _ in range(2):
                function(*examples)
        graph = torch.cuda.CUDAGraph()
        # Graphs that are captured on one stream share cuBLAS's scratch memory, so they must not run
        # at once. torch has only 32 streams of a priority: enough for one each worker, not graph.
        # Collecting an earlier run's graph is a CUDA call, which would break the capture.
        with no_garbage_collection(), torch.cuda.graph(graph, stream=self._stream):
            output = function(*examples)

        def replay(*inputs: Any) -> R:
            for example, value in zip(tree_leaves(examples), tree_leaves(inputs), strict=True):
                example[: len(value)].copy_(value, non_blocking=True)
            graph.replay()
            return output

        return replay
