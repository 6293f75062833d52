import numpy as np
import pytest
import torch

from joyride.config import GameConfig
from joyride.envs.atari import Atari
from joyride.learner.optimizer import ClippedAdam
from joyride.networks.distinct import whole
from joyride.networks.pixels import PixelInput
from joyride.networks.player_view import PlayerView
from joyride.networks.pointer import Pointer, pointer_losses

SIDE, PADDLE_Y = 21, 51  # patches; a byte of Pong's RAM


def patches_of(frames, layer):
    return layer(frames, layer.scenes(frames))


def test_the_pointer_finds_the_paddle_that_the_actions_move():
    game, rng = Atari(GameConfig("Pong"), 0), np.random.default_rng(0)
    actions, frames, heights = torch.from_numpy(rng.integers(6, size=1500)), [], []
    for action in actions.tolist():
        frames.append(game.frame.copy())
        heights.append(game.ram()[PADDLE_Y])
        game.step(action)
        if game.ended():
            game.reset()
    frames, layer = torch.from_numpy(np.stack(frames)), PixelInput(1, 1, 84, floor=16, scenes=1)
    layer.observe(frames[::10])
    torch.manual_seed(0)
    pointer, shown = Pointer(SIDE, 16, actions=6), patches_of(frames[100::10], layer)
    optimizer = ClippedAdam(pointer.parameters(), rate=5e-4)
    assert pointer(shown)[0][:, 0].median() < 14
    for _ in range(150):
        steps = torch.randint(len(frames) - 16, (6,)) + torch.arange(16)[:, None]
        _, heads = pointer(patches_of(frames[steps.flatten()], layer))
        pointer_losses(heads, actions[steps], 6)["pointer"].backward()
        optimizer.step()
    columns, rows = pointer(shown)[0].T
    assert columns.median() == pytest.approx(18, abs=1)  # the other paddle is in column 2
    assert np.corrcoef(rows, heights[100::10])[0, 1] > 0.85


def test_the_shortest_sequence_has_a_loss():
    _, heads = Pointer(SIDE, 16, actions=2)(torch.randn(2, 16, SIDE, SIDE))
    loss = pointer_losses(heads, torch.zeros(2, 1).long(), 6)["pointer"]
    assert loss.item() == pytest.approx(np.log(2))


def test_a_ball_looks_the_same_from_the_player_wherever_the_two_are():
    frames, layer = torch.zeros(3, 1, 84, 84, dtype=torch.uint8), PixelInput(1, 1, 84, 16, 1)
    layer.observe(frames)
    for frame, (player, ball) in zip(frames[:, 0], [(20, 28), (48, 56), (48, 40)], strict=True):
        frame[72:76, player : player + 4] = frame[60:62, ball : ball + 2] = 255
    view = PlayerView(84, frames=1, colours=1, actions=2, width=64)
    view.pointer.habits.data[1, 18] = 1
    left, right, mirrored = view(patches_of(frames, layer))[0]
    assert (left - right).norm() < 0.01 * (left - mirrored).norm()


@pytest.mark.parametrize(("size", "stack", "colours"), [(84, 2, 1), (36, 4, 3)])
def test_the_view_is_the_same_from_distinct_patches_as_from_all(size, stack, colours):
    torch.manual_seed(0)
    shape, layer = (8, stack * colours, size, size), PixelInput(stack, colours, size, 16, 1)
    frames = (128 + torch.randint(-99, 99, shape) * (torch.rand(shape) < 0.02)).byte()
    layer.observe(frames)
    view, patches = PlayerView(size, stack, colours, actions=2, width=8), patches_of(frames, layer)
    assert torch.allclose(view(whole(patches, torch.float32))[0], view(patches)[0], atol=1e-4)
