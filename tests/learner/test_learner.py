import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

import joyride
from helpers import CueGame, summary
from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.config import Config, LearnerConfig
from joyride.learner.batch import Batch
from joyride.learner.learner import MOST_FAILED_UPDATES, Learner
from joyride.methods.ppo import PPO
from joyride.networks.policy import Policy
from joyride.networks.process_group import ProcessGroup
from joyride.predictor.inference import Inference

SPEC = CueGame().spec
CONFIG = LearnerConfig(batch=32, minibatch=16)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def make_learner(device, state=None, config=CONFIG):
    torch.manual_seed(0)
    objective = PPO(Config(learner=replace(config, gamma=0.9)), SPEC)
    learner = Learner(Policy(SPEC, config).to(device), objective, config, ProcessGroup(), 0, state)
    learner.capture(UnrollBuffer(SPEC, Layout(1, 8, 4)))
    return learner


def update(learner, reward=1.0):
    rng, unrolls = np.random.default_rng(0), UnrollBuffer(SPEC, Layout(1, 8, 4))[0]
    unrolls.frames[:] = rng.integers(256, size=unrolls.frames.shape)
    unrolls.sources[:] = rng.integers(len(unrolls.frames), size=unrolls.sources.shape)
    unrolls.actions[:] = rng.integers(2, size=unrolls.actions.shape)
    unrolls.rewards[:], unrolls.log_probs[:], unrolls.valid[:] = (
        reward * unrolls.actions,
        -0.7,
        True,
    )
    frames = torch.from_numpy(unrolls.frames).to(learner.device)
    unrolls = unrolls._replace(rewards=unrolls.rewards[..., None])
    learner.count(32)
    return learner.update(Batch(unrolls, frames), 1 - CONFIG.decay / 2, 32)


def weights(learner):
    return torch.cat([p.detach().flatten() for p in learner.policy.parameters()]).cpu()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("method", "correction"), [("ppo", "clip"), ("a3c", "vtrace")])
def test_a_task_that_pays_only_at_its_last_step_is_learned(
    method, correction, device, tmp_path, monkeypatch
):
    monkeypatch.setattr("joyride.envs.atari.Atari", CueGame)
    sizes = {"batch": 256, "minibatch": 256 if method == "a3c" else 64, "unroll": 8}
    run = joyride.train(
        game="Pong", method=method, correction=correction, device=device, steps="15k",
        single_process=True, clip_every=0, run_dir=tmp_path, **sizes,
    )  # fmt: skip
    assert summary(run)["training_score"] >= 0.9  # chance is 0.5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.filterwarnings("ignore:A gradient was not finite")
def test_a_nan_never_reaches_the_weights_and_ends_the_run_if_it_stays(device):
    learner = make_learner(device)
    update(learner)
    before = weights(learner)
    for _ in range(MOST_FAILED_UPDATES - 1):
        assert update(learner, reward=np.nan)["learner/skipped_steps"] == 4
    with pytest.raises(FloatingPointError):
        update(learner, reward=np.nan)
    assert torch.equal(weights(learner), before)


@pytest.mark.parametrize("device", DEVICES)
def test_a_restored_learner_goes_on_as_the_original_does(device):
    config = LearnerConfig(batch=32, minibatch=32)  # so that the shuffle makes no difference
    original = make_learner(device, config=config)
    update(original)
    restored = make_learner(device, copy.deepcopy(original.state()), config)
    assert torch.equal(weights(restored), weights(original))
    before = weights(original)
    assert update(restored)["learner/rate"] == pytest.approx(config.learning_rate / 2)
    update(original)
    assert (restored.version, restored.steps) == (2, 64)
    change = weights(original) - before
    assert (weights(restored) - weights(original)).norm() < 0.02 * change.norm()


def test_gradients_are_clipped_to_their_norm():
    learner = make_learner(
        "cpu", config=LearnerConfig(batch=32, minibatch=32, epochs=1, max_grad_norm=0.01)
    )
    assert update(learner)["learner/gradient_norm"] > 0.1
    first_moments = [state["exp_avg"].flatten() for state in learner.state()["optimizer"].values()]
    assert torch.cat(first_moments).norm() == pytest.approx(0.1 * 0.01, rel=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_predictions_follow_the_published_weights_at_any_batch_size(device):
    learner = make_learner(device)
    inference = Inference(learner.policy, learner.weights, SPEC, 40)
    inference.stacks[:] = np.random.default_rng(0).integers(256, size=inference.stacks.shape)
    for version, count in enumerate((1, 7, 40)):
        reference = copy.deepcopy(learner.policy).cpu()
        actions, values, *_ = reference(torch.from_numpy(inference.stacks[:count]).flatten(1, 2))
        expected = torch.cat([actions.logits.softmax(1), values], 1).detach().numpy()
        assert inference(count) == pytest.approx(expected, abs=2e-3)
        assert inference.version == version
        update(learner)


@pytest.mark.gpu
def test_an_update_on_the_gpu_is_the_update_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    cpu, gpu = make_learner("cpu"), make_learner("cuda")
    start = weights(cpu)
    assert torch.equal(weights(gpu), start)  # preparing the graph has taught it nothing
    for _ in range(2):
        assert update(gpu)["losses/total"] == pytest.approx(update(cpu)["losses/total"], rel=0.02)
    assert (weights(gpu) - weights(cpu)).norm() < 0.05 * (weights(cpu) - start).norm()


def test_steps_that_are_not_valid_teach_nothing():
    learner = make_learner("cpu")
    learner.objective.losses = lambda outputs, steps: {"total": outputs.values[:, 0] * 0 + steps.x}
    stacks = torch.zeros(3, *SPEC.observation, dtype=torch.uint8)
    valid, x = torch.tensor([True, False, True]), torch.tensor([1.0, 100, 3])
    assert learner._gradient_step({"valid": valid, "x": x}, [stacks])[1][0] == 2
