import numpy as np
import pytest
import torch

from joyride.config import GameConfig, LearnerConfig
from joyride.envs import make_game
from joyride.networks.bodies import FEW
from joyride.networks.distinct import crop, whole
from joyride.networks.policy import Policy
from joyride.runtime.scoring import first_stack, next_stack


def played(name, steps):
    game = make_game(GameConfig(name), 0)
    stacks = [first_stack(game.frame, 4)]
    for action in np.random.default_rng(0).integers(len(game.spec.actions), size=steps - 1):
        game.step(action)
        stacks.append(next_stack(stacks[-1], game.frame))
    return game.spec, torch.from_numpy(np.stack(stacks))


def outcome(policy, stacks):
    values = policy(stacks).values[:, 0]
    (values @ torch.linspace(-1, 1, len(values))).backward()
    return [values, *(parameter.grad for parameter in policy.encoder.parameters())]


@pytest.mark.parametrize("model", FEW)
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("filled", [0, 1])
def test_outputs_and_gradients_are_the_plain_convolutions(model, precision, filled, monkeypatch):
    monkeypatch.setattr("joyride.networks.sparse.MOST_FILLED", filled)
    torch.manual_seed(0)
    spec, stacks = played("Breakout", 64)
    policy = Policy(spec, LearnerConfig(model=model), precision=precision)
    policy.encoder.observe(stacks)
    policy.encoder.body.register_forward_hook(lambda *_: pytest.fail("convolved whole screens"))
    ours = outcome(policy, stacks)
    monkeypatch.delitem(FEW, model)
    monkeypatch.setattr("joyride.networks.sparse.MOST_FILLED", 0)
    plain = Policy(spec, LearnerConfig(model=model))
    plain.load_state_dict(policy.state_dict())
    tolerance = 1e-3 if precision == torch.float32 else 0.2
    for actual, expected in zip(ours, outcome(plain, stacks), strict=True):
        assert (actual - expected).norm() <= tolerance * expected.norm()


def test_a_patch_is_distinct_by_any_bit_of_it_and_by_its_scene():
    spec, stacks = played("Pong", 1)
    layer = Policy(spec, LearnerConfig(scenes=2)).encoder.pixels
    stacks, scenes = stacks.repeat(514, 1, 1, 1), torch.zeros(514, dtype=torch.int64)
    for sample, (frame, y, x, bit) in enumerate(np.ndindex(4, 4, 4, 8)):
        stacks[sample, frame, y, x] ^= 1 << bit
    scenes[-1] = 1
    index = layer(stacks, scenes).index
    assert len(np.unique(index[0, 0])) == 514
    assert len(np.unique(index[0, 1])) == 2


def test_a_crop_has_each_samples_own_rows_and_columns():
    spec, stacks = played("Breakout", 8)
    pixels = Policy(spec, LearnerConfig()).encoder.pixels
    patches = pixels(stacks, pixels.scenes(stacks))
    plain = whole(patches, torch.float32)
    ys, xs = torch.randint(21, (2, 8, 9), generator=torch.Generator().manual_seed(0))
    expected = [plain[b][:, ys[b]][:, :, xs[b]].movedim(0, -1).flatten() for b in range(8)]
    for form in (patches, plain):
        assert torch.equal(crop(form, ys, xs), torch.stack(expected))
