import contextlib
import os

import psutil

from joyride.system import machine


def test_cores_and_memory_follow_the_cgroup(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "allowed_cores", lambda: [4, 5, 20, 21])
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert machine.usable_cores(tmp_path) == 4
    (tmp_path / "cpu.max").write_text("250000 100000\n")
    assert machine.usable_cores(tmp_path) == 3
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu/cpu.cfs_quota_us").write_text("50000\n")
    (tmp_path / "cpu/cpu.cfs_period_us").write_text("100000\n")
    assert machine.usable_cores(tmp_path) == 1
    (tmp_path / "memory.max").write_text("1000000\n")
    assert machine.usable_memory(tmp_path) == 1_000_000


def test_without_an_affinity_call_there_is_nothing_to_pin_to(monkeypatch):
    monkeypatch.delattr(psutil.Process, "cpu_affinity", raising=False)
    assert machine.allowed_cores() is None
    assert machine.usable_cores() >= 1


def test_under_a_quota_the_idlest_cores_come_first(monkeypatch):
    monkeypatch.setattr(machine, "allowed_cores", lambda: [0, 1, 3])
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: [90, 40, 0, 5])
    assert machine.cores_to_pin() == [3, 1, 0]


def test_two_runs_spread_over_the_cores_before_they_share_any():
    cores, name = [4, 5, 20, 21], f"test-{os.getpid()}"
    with contextlib.ExitStack() as first:
        assert [machine.claim_core(cores, first, name) for _ in range(2)] == [4, 5]
        with contextlib.ExitStack() as second:
            assert [machine.claim_core(cores, second, name) for _ in range(3)] == [20, 21, 4]
        assert machine.claim_core(cores, first, name) == 20
