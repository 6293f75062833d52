"""Adam, with gradient clipping in the same pass.

Through torch's function and not its class, which takes over a second to load the compiler.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

State = dict[int, dict[str, Tensor]]  # by a parameter's place, as `torch.optim.Adam` stores it
NAMES = ("exp_avg", "exp_avg_sq", "step")


class ClippedAdam:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float = 0,
        max_norm: float = torch.inf,
        eps: float = 1e-5,
        weight_decay: float = 0,
        beta2: float = 0.999,
    ) -> None:
        self._parameters, self._max_norm = list(parameters), max_norm
        self._options: dict[str, Any] = {"eps": eps, "weight_decay": weight_decay, "beta2": beta2}
        self.rate = self._parameters[0].new_full((), rate)  # a tensor, for CUDA graphs to follow
        self.state: State = {
            place: dict(zip(NAMES, map(torch.zeros_like, (p, p, self.rate)), strict=True))
            for place, p in enumerate(self._parameters)
        }

    def step(self) -> Tensor:
        """Use the gradients up, and return their norm. If that is not finite, nothing changes."""
        used = {n: p.grad for n, p in enumerate(self._parameters) if p.grad is not None}
        means, squares, steps = ([self.state[n][name] for n in used] for name in NAMES)
        norm = torch.nn.utils.get_total_norm(used.values())
        with torch.no_grad():
            adam(
                [self._parameters[n] for n in used], list(used.values()), means, squares, [], steps,
                lr=self.rate, beta1=0.9, **self._options,
                decoupled_weight_decay=True,
                amsgrad=False, maximize=False, fused=True, capturable=self.rate.is_cuda,
                # Both stay on the device: clipping costs no pass, and skipping NaNs no wait.
                grad_scale=(norm / self._max_norm).clamp(min=1),
                found_inf=(~norm.isfinite()).float(),
            )  # fmt: skip
        for parameter in self._parameters:
            parameter.grad = None
        return norm

    def adapt(self) -> None:
        """Called after each step, for work that a CUDA graph cannot hold."""

    def load(self, state: Any) -> None:
        """Takes its own `state`, or the `state_dict` of torch's class."""
        for place, tensors in state.get("state", state).items():
            for name, tensor in tensors.items():
                self.state[place][name].copy_(tensor)
