import pytest
import torch
from torch import nn

from joyride.config import LearnerConfig
from joyride.envs.game import Spec
from joyride.networks.bodies import BODIES
from joyride.networks.distinct import whole
from joyride.networks.pixels import PixelInput
from joyride.networks.policy import Policy


def frames(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.manual_seed(0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_pixels_are_standardised_by_all_that_was_observed(dtype):
    stacks, layer = frames(12, 3, 40, 40), PixelInput(3, 1, 40, floor=16, scenes=1)
    stacks[:11, 2] = 7  # a still frame, so that the last observation is far out and clipped
    layer.observe(stacks[:5])
    layer.observe(stacks[5:10])
    oldest, middle, newest = stacks.float().unbind(1)
    moves = torch.stack([oldest - middle, middle - newest, newest], 1)
    seen = moves[:10]
    plain = ((moves - seen.mean(0)) / seen.std(0, correction=0).clamp(min=16)).clamp(-5, 5)
    expected = nn.functional.pixel_unshuffle(plain, 4)
    tolerance = 1e-5 if dtype == torch.float32 else 2**-8
    actual = whole(layer(stacks, layer.scenes(stacks)), dtype).float()
    assert torch.allclose(actual, expected, rtol=tolerance, atol=1e-5)


def test_each_background_gets_a_scene_and_only_what_is_in_front_of_it_remains():
    rooms, layer = frames(3, 1, 40, 40).repeat(1, 2, 1, 1), PixelInput(2, 1, 40, floor=16, scenes=8)
    for _ in range(5):
        layer.observe(rooms)
    seen = rooms.clone()
    seen[:, 1, 5, 5] ^= 128  # a player
    scenes = layer.scenes(seen)
    assert sorted(scenes.tolist()) == [0, 1, 2]
    assert layer.counts.count_nonzero() == 3
    assert ((whole(layer(seen, scenes), torch.float32).abs() > 2).flatten(1).sum(1) == 2).all()


@pytest.mark.parametrize("model", BODIES)
@pytest.mark.parametrize("frame", [(1, 84, 84), (3, 36, 36), (1, 64, 64)])
def test_every_body_takes_every_frame_in_either_precision(model, frame):
    config = LearnerConfig(model=model, glimpse=frame[0] == 1, player_view=frame[1] < 84)
    policy = Policy(Spec(("a", "b", "c"), frame, 2, (210, 160)), config)
    stacks = frames(5, 2 * frame[0], *frame[1:])
    actions, values, *_ = policy(stacks)
    logits = actions.logits
    assert (logits.shape, values.shape) == ((5, 3), (5, 1))
    policy.encoder.precision = torch.bfloat16
    for twin in (policy, policy.for_inference()):
        assert (twin(stacks).actions.logits - logits).norm() < 0.1 * logits.norm()


@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_a_sequence_at_once_is_its_steps_in_turn_and_a_new_episode_forgets(memory):
    policy = Policy(Spec(("a", "b"), (1, 36, 36), 1, (36, 36)), LearnerConfig(memory=memory))
    stacks, fresh = frames(4, 2, 1, 36, 36), torch.tensor([[0, 0], [0, 0], [0, 1], [0, 0]]).bool()
    state = start = torch.randn(2, policy.memory_size)
    values = []
    for step, clear in zip(stacks, fresh, strict=True):
        _, value, state, _ = policy(step, state * ~clear[:, None])
        values.append(value)
    at_once = policy(stacks.flatten(0, 1), start, fresh)
    assert torch.allclose(at_once.values, torch.cat(values), atol=1e-6)
    changed = (policy(stacks.flatten(0, 1), -start, fresh).memory != at_once.memory).any(1)
    assert changed.tolist() == [True, False]


def test_two_frames_leaves_out_the_middle_of_the_stack():
    policy = Policy(Spec(("a", "b"), (3, 36, 36), 4, (36, 36)), LearnerConfig(two_frames=True))
    stacks = frames(1, 12, 36, 36).repeat(5, 1, 1, 1)
    for frame in range(4):
        stacks[frame + 1, 3 * frame + 1] ^= 255
    first, *others = (policy(stack[None]).values.item() for stack in stacks)
    assert [value == first for value in others] == [False, True, True, False]
