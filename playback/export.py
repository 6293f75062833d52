"""A policy as a file that needs no Joyride: a `torch.export` program, or an ONNX model."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.scoring import Player
from ..system.extras import import_extra
from ..system.files import output_path, replacing


class Exported(nn.Module):
    """Observations in and final logits out. A recurrent policy also takes and gives its memory."""

    def __init__(self, player: Player, greedy: bool) -> None:
        super().__init__()
        self.player, self.greedy = copy.deepcopy(player), greedy
        # `torch.export.save` wants plainly laid out weights.
        self.load_state_dict({k: v.contiguous() for k, v in self.state_dict().items()}, assign=True)

    def forward(self, stacks: Tensor, memory: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
        outputs = self.player.outputs(stacks, memory, self.greedy)
        return (
            outputs.actions.logits if memory is None else (outputs.actions.logits, outputs.memory)
        )


def export(player: Player, path: str | Path, greedy: bool, overwrite: bool) -> None:
    target = output_path("export", path, (".pt2", ".onnx"), overwrite)
    if as_onnx := target.suffix.lower() == ".onnx":
        import_extra("onnxscript", "onnx")
    example = [torch.from_numpy(np.zeros((2, *player.spec.observation), player.spec.dtype))]
    example += [torch.zeros(2, size) for size in [player.policy.memory_size] if size]
    any_batch = [{0: torch.export.Dim.DYNAMIC}] * len(example)
    program = torch.export.export(Exported(player, greedy), (*example,), dynamic_shapes=any_batch)
    with replacing(target) as file:
        if not as_onnx:
            return torch.export.save(program, file)
        inputs, outputs = ["observation", "memory"], ["logits", "next_memory"]
        count = len(example)
        model = torch.onnx.export(
            program, input_names=inputs[:count], output_names=outputs[:count], verbose=False
        )
        assert model
        proto = model.model_proto
        for node in proto.graph.node:  # they hold stack traces, with this machine's paths
            node.ClearField("metadata_props")
        file.write(proto.SerializeToString())
