"""What only a GPU would show, as far as a CPU can stand in for one."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import joyride
from helpers import ROOT, TINY, summary
from joyride.config import UserError
from joyride.networks import devices
from joyride.networks.process_group import ProcessGroup
from joyride.rewards.chain import Chain
from joyride.runtime.ranks import Ranks
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.resolve import resolve
from joyride.runtime.settings.values import build

SEARCH = ROOT / "tests/samples/format-2-ram"
aten = torch.ops.aten


class AsOnAGpu(TorchDispatchMode):
    """Refuses to mix `meta` tensors with the CPU's, and makes up the values that they lack."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        if not any(tensor.is_meta for tensor in tensors):
            return op(*args, **kwargs)
        if op.overloadpacket is aten.to:  # which comes whole in inference mode
            with self:
                return op.decompose(*args, **kwargs)
        if op is aten._local_scalar_dense.default:
            return args[0].new_ones((), device="cpu").item()
        if op is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
            return torch.full(args[0].shape, 0.5).to(kwargs.get("dtype", args[0].dtype))
        if op is aten._unique2.default:
            return (torch.zeros(1, dtype=torch.int64),) * 3
        if op is aten.index.Tensor and args[1][-1].dtype == torch.bool:
            return args[0]
        if op not in (aten.copy_.default, aten.index.Tensor):
            assert all(t.is_meta or t.ndim == 0 for t in tensors), f"{op} mixes devices"
        return None if op.overloadpacket is aten._fused_adam_ else op(*args, **kwargs)


def test_the_stand_in_finds_a_tensor_left_on_the_cpu():
    with AsOnAGpu(), pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(2, 2, device="meta") @ torch.ones(2, 2)


every_method = pytest.mark.parametrize(
    "settings",
    [
        {"method": "ppo", "memory": "lstm", "correction": "vtrace"},
        {"method": "ppo", "game": "Pendulum-v1", "model": "nature"},
        {"method": "replay", "memory": "gru", "player_view": True},
        {"method": "a3c", "model": "impala"},
        {"method": "rnd", "warm_up": 10},
        {"method": "preferences", "teacher": "synthetic", "labels": 4},
        pytest.param(
            {"method": "go-explore", "game": "Montezuma", "from_search": SEARCH},
            marks=pytest.mark.go_explore,
        ),
        pytest.param(
            {"method": "go-explore", "game": "Alien", "search_share": 0, "teaching": "starts"},
            marks=pytest.mark.go_explore,
        ),
        {"method": f"{ROOT}/examples/reward_prediction.py:RewardPrediction"},
    ],
    ids=lambda settings: settings["method"].rpartition(":")[2],
)


@every_method
@pytest.mark.gpu
def test_every_method_trains_on_a_gpu_and_plays_on_the_cpu(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("joyride.methods.preferences.modifier.FIRST_STEPS", 0)
    small = TINY | {"game": "Pong", "device": "cuda", "actors": 2, "clip_every": 0}
    run = joyride.train(run_dir=tmp_path, steps="2k", **small | settings)
    state = checkpoints.load(checkpoints.find(run))[1]["learner"]
    assert state["version"] > 5
    assert all(tensor.isfinite().all() for tensor in state["policy"].values())
    agent = joyride.load(run)
    assert len(agent.evaluate(1, rules=agent.rules(max_frames=100))["scores"]) == 1


@every_method
@pytest.mark.usefixtures("unexamined")
def test_every_methods_update_keeps_its_tensors_on_the_device(settings, tmp_path, monkeypatch):
    versions = []

    def save(self, state, steps):
        versions.append(state["learner"]["version"])

    monkeypatch.setattr("joyride.runtime.assembly.choose_device", lambda _: torch.device("meta"))
    monkeypatch.setattr("joyride.methods.preferences.modifier.FIRST_STEPS", 0)
    monkeypatch.setattr(checkpoints.Checkpoints, "_write", lambda *_: None)
    monkeypatch.setattr(checkpoints.Checkpoints, "save", save)
    optimizers = sys.modules["torch.optim.optimizer"]
    monkeypatch.setattr(optimizers, "_get_fused_kernels_supported_devices", lambda: ["meta"])
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    tolist = torch.Tensor.tolist
    monkeypatch.setattr(torch.Tensor, "tolist", lambda self: tolist(self.cpu()))
    small = TINY | {"game": "Pong", "single_process": True, "frame_size": 36, "epochs": 1}
    with AsOnAGpu():
        joyride.train(run_dir=tmp_path, steps=200, **small | settings)
    assert versions[-1] > 0


def test_mps_is_not_a_device():
    with pytest.raises(UserError, match="one of auto, cpu, cuda, not 'mps'"):
        joyride.train(game="Pong", device="mps")


def test_auto_passes_over_a_gpu_that_torch_has_no_kernels_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=RuntimeError("no kernel image\nmore")))
    with pytest.warns(UserWarning, match="Using the CPU.*no kernel image"):
        assert devices.choose_device("auto").type == "cpu"
    with pytest.raises(UserError, match=r"cannot use this GPU: no kernel image$"):
        devices.choose_device("cuda")


def test_a_resumed_run_drops_bfloat16_on_hardware_without_it(monkeypatch):
    monkeypatch.setattr("joyride.runtime.settings.resolve.choose_precision", lambda _: "float32")
    stored = {"game": "Pong", "method": "ppo", "precision": "bfloat16"}
    assert resolve({}, stored).config.run.precision == "float32"
    assert resolve({"precision": "bfloat16"}, stored).config.run.precision == "bfloat16"


def test_more_ranks_than_gpus_are_refused():
    ranks = Ranks()
    ranks.size, ranks._pass = 3, lambda _, rank: ["cuda", "cuda", "cpu"][rank]
    with pytest.raises(UserError, match="3 ranks, but only 2 have a GPU"):
        ranks.form_group(build({}), torch.device("cuda"))


@pytest.fixture
def cuda(monkeypatch):
    fake = mock.MagicMock()
    fake.Stream.side_effect = lambda **_: mock.Mock()
    monkeypatch.setattr(devices.torch, "cuda", fake)
    return fake


def test_a_workers_graphs_share_its_one_stream_and_nothing_is_collected_in_a_capture(cuda):
    stream, collecting = devices.DeviceStream(torch.device("cuda")), []
    for _ in range(5):
        stream.graphed(lambda _: collecting.append(gc.isenabled()), torch.ones(1))
    assert (
        cuda.Stream.call_count == len({c.kwargs["stream"] for c in cuda.graph.call_args_list}) == 1
    )
    assert collecting == [True, True, False] * 5
    assert gc.isenabled()


def test_the_reward_chain_holds_its_lock_until_its_stream_has_finished(cuda):
    chain, held = Chain({}, False, {}, torch.device("cuda")), []
    chain._stream._stream.synchronize = lambda: held.append(chain._lock.locked())
    chain(mock.MagicMock(**{"_replace.return_value.rewards": [1]}))
    assert held == [True]


def test_a_rank_saves_although_its_trainer_waits_for_a_dead_peer(tmp_path, monkeypatch):
    released, calls = threading.Event(), []

    def average(self, tensors):  # as NCCL's, which never returns
        calls.extend([1] * (not isinstance(tensors, list)))  # of gradients, not of statistics
        if len(calls) == 10:
            os.kill(os.getpid(), signal.SIGTERM)
            released.wait()

    def several(self, config, device):
        self.size = self.group.size = 2

    monkeypatch.setattr("joyride.networks.process_group.ProcessGroup.average", average)
    monkeypatch.setattr("joyride.runtime.learning.STUCK", 0.2)
    monkeypatch.setattr(Ranks, "form_group", several)
    monkeypatch.setattr(ProcessGroup, "poll", lambda _, numbers: [numbers])
    monkeypatch.setattr(ProcessGroup, "leaders", lambda _, tensor: tensor)
    monkeypatch.setattr(Ranks, "close", lambda _: None)
    monkeypatch.setattr(Ranks, "_pass", lambda self, message, _: message)
    joyride.train(game="CartPole", run_dir=tmp_path, actors=1, trainers=1, epochs=2, **TINY)
    released.set()
    assert checkpoints.load(checkpoints.find(tmp_path))[1]["learner"]["version"] == 2
    assert summary(tmp_path)["steps"] > 0


def test_a_game_runs_where_numba_can_cache_nothing():
    code = "import joyride.actors.preload"
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    env.pop("NUMBA_CACHE_DIR", None)
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=env).returncode == 0
