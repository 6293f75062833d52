"""SOAP (Vyas et al. 2024): Adam, in the eigenbasis of each weight matrix's gradients."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from .optimizer import ClippedAdam

LARGEST = 600  # side of a basis
PERIOD = 40  # steps between changes of basis
BETA = 0.99  # for all second moments


class Basis:
    """For one weight tensor, seen as a few axes: the eigenvectors along each that is short."""

    def __init__(self, weight: Tensor) -> None:
        outputs, inputs = len(weight), weight[0].numel()
        channels = math.gcd(inputs, 32)  # a long axis is taken as places times channels
        sides = [outputs, inputs] if inputs <= LARGEST else [outputs, inputs // channels, channels]
        self._views = [
            (math.prod(sides[:axis]), side, -1)
            for axis, side in enumerate(sides)
            if 1 < side <= LARGEST and (axis or len(sides) == 2)
        ]
        self.vectors = [torch.eye(side, device=weight.device) for _, side, _ in self._views]
        self.moments = [torch.zeros_like(vectors) for vectors in self.vectors]

    def state(self) -> dict[str, Tensor]:
        return {f"basis {n}": tensor for n, tensor in enumerate(self.vectors + self.moments)}

    def enter(self, gradient: Tensor) -> Tensor:
        """Count a gradient in, and return it in this basis."""
        finite = gradient.nan_to_num(0, 0, 0)
        for view, moments in zip(self._views, self.moments, strict=True):
            rows = finite.reshape(view).mT.reshape(-1, view[1])
            moments.addmm_(rows.T, rows, beta=BETA)
        return self._turn(gradient, self.vectors)

    def leave(self, change: Tensor) -> Tensor:
        return self._turn(change, (vectors.T for vectors in self.vectors))

    def _turn(self, x: Tensor, matrices: Iterable[Tensor]) -> Tensor:
        shape = x.shape
        for view, matrix in zip(self._views, matrices, strict=True):
            x = x.reshape(view)
            x = x[..., 0] @ matrix if x.shape[2] == 1 else matrix.T @ x
        return x.view(shape)

    def find(self) -> None:
        for vectors, moments in zip(self.vectors, self.moments, strict=True):
            vectors.copy_(torch.linalg.eigh(moments.double())[1].flip(1))

    def follow(self, momentum: Tensor) -> None:
        """One step of power iteration, which takes the momentum along."""
        changes = []
        for vectors, moments in zip(self.vectors, self.moments, strict=True):
            scaled = moments / (moments.diagonal().mean() + 1e-30)
            new = torch.linalg.qr(torch.addmm(vectors, scaled, vectors, beta=1e-4)).Q
            changes.append(vectors.T @ new)
            vectors.copy_(new)
        momentum.copy_(self._turn(momentum, changes))


class Soap(ClippedAdam):
    """Adam moves tensors of zeros, and the changes are turned back and added to the weights."""

    def __init__(self, parameters: Iterable[Tensor], max_norm: float) -> None:
        self._weights = list(parameters)
        changes = [weight.new_zeros(weight.shape) for weight in self._weights]
        super().__init__(changes, max_norm=max_norm, eps=1e-6, beta2=BETA)
        matrices = {n: w for n, w in enumerate(self._weights) if w.ndim > 1 and len(w) > 1}
        self._bases = {n: Basis(weight) for n, weight in matrices.items()}
        for n, basis in self._bases.items():
            self.state[n] |= basis.state()
        self._steps = 0

    @torch.no_grad()
    def step(self) -> Tensor:
        pairs = list(enumerate(zip(self._weights, self._parameters, strict=True)))
        for n, (weight, change) in pairs:
            if weight.grad is not None:
                gradient, weight.grad = weight.grad.contiguous(), None
                change.grad = self._bases[n].enter(gradient) if n in self._bases else gradient
        norm = super().step()
        for n, (weight, change) in pairs:
            weight += self._bases[n].leave(change) if n in self._bases else change
            change.zero_()
        return norm

    def adapt(self) -> None:
        self._steps += 1
        if self._steps % PERIOD:
            return
        for n, basis in self._bases.items():
            state = self.state[n]
            if state["step"] > PERIOD or self._steps > PERIOD:
                basis.follow(state["exp_avg"])
            else:  # what Adam has measured says nothing about the first basis
                basis.find()
                for name in ("exp_avg", "exp_avg_sq", "step"):
                    state[name].zero_()
