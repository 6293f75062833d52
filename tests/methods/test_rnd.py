import copy

import numpy as np
import pytest
import torch

import joyride
from helpers import TINY, TOYS, CueGame, curve
from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.learner.batch import Batch
from joyride.methods.rnd import Curiosity, RNDSettings
from joyride.networks.process_group import ProcessGroup
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.resolve import resolve

SPEC, CPU = CueGame().spec, torch.device("cpu")


def test_the_bonus_matches_a_slow_version():
    config = RNDSettings(warm_up=30, predictor_share=1)
    curiosity, game = Curiosity(SPEC, config, CPU, torch.float32, ProcessGroup()), CueGame()
    seen, step = [], game.step
    game.step = lambda action: (step(action), seen.append(game.frame.copy()))
    curiosity.warm_up(game)
    rng, unrolls = np.random.default_rng(0), UnrollBuffer(SPEC, Layout(1, 3, 2, streams=2))[0]
    unrolls.games[0], totals, sums = [0, 1], [0, 0], []
    for _ in range(2):
        unrolls.frames[:] = rng.integers(256, size=unrolls.frames.shape)
        unrolls.sources[:] = rng.integers(len(unrolls.frames), size=unrolls.sources.shape)
        unrolls.rewards[:], unrolls.terminals[1] = rng.random((3, 2)), True
        model, errors = copy.deepcopy(curiosity.model), np.zeros((3, 2))
        mean, deviation = np.mean(seen, 0), np.sqrt(np.var(seen, 0) + 1e-8)
        for t, b in np.ndindex(3, 2):
            seen.append(unrolls.stacks(t + 1)[b, -1])
            x = torch.tensor(np.clip((seen[-1] - mean) / deviation, -5, 5)).float()[None]
            errors[t, b] = (model.predictor(x) - model.target(x)).square().mean().item()
            totals[b] = 0.99 * totals[b] + errors[t, b]
            sums.append(totals[b])
        result = curiosity(unrolls)
        assert (result[..., 0] == unrolls.rewards).all()
        assert result[..., 1] == pytest.approx(errors / np.std(sums), rel=1e-3)


def test_only_the_bonus_runs_through_an_episodes_end_and_the_game_weighs_double():
    plain = {"gae_lambda": 1, "normalise_advantages": False}
    method = resolve({"game": "Pong", "method": "rnd"} | plain)
    unrolls = UnrollBuffer(SPEC, Layout(1, 2, 1, streams=2))[0]
    unrolls.valid[:], unrolls.terminals[0], unrolls.values[2] = True, True, 100
    unrolls = unrolls._replace(rewards=np.ones((2, 1, 2), np.float32))
    targets, _ = method.targets(Batch(unrolls, torch.zeros(0)), None)
    assert targets["returns"].ravel().tolist() == pytest.approx([1, 1 + 0.99 * 100, 100.9, 100])
    assert targets["advantages"][0, 0] == pytest.approx(2 * 1 + 100)


@pytest.mark.parametrize(("method", "score"), [("ppo", 0), ("rnd", 1)])
def test_curiosity_opens_a_lock_that_ppo_does_not(method, score, tmp_path):
    sizes = {"batch": 512, "minibatch": 256, "epochs": 2, "single_process": True, "device": "cpu"}
    joyride.train(game=f"{TOYS}:Lock-v0", method=method, steps="80k", run_dir=tmp_path, **sizes)
    assert joyride.load(tmp_path, [str(TOYS)]).evaluate(greedy=True)["mean"] == score


def test_a_run_logs_bonus_and_rooms_and_resumes_what_it_has_learned(tmp_path):
    def curiosity(**settings):
        joyride.train(run_dir=tmp_path, resume=True, **settings)
        return checkpoints.load(checkpoints.find(tmp_path))[1]["rewards"]["curiosity"]

    small = TINY | {"warm_up": 50, "max_frames": 200, "log_every": 0.1, "single_process": True}
    before, after = (
        curiosity(game="Montezuma", method="rnd", steps=640, **small),
        curiosity(steps=700),
    )
    assert after["model"]["count"] - before["model"]["count"] in (16, 32)
    assert after["optimizer"][0]["step"] > before["optimizer"][0]["step"] > 5
    assert after["scale"]["moments"][0] > before["scale"]["moments"][0] > 600
    assert curve(tmp_path, "curiosity/bonus")
    assert curve(tmp_path, "game/rooms")
