import errno
import os

import pytest
import torch

from joyride.config import UserError
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.values import build

CONFIG = build({"game": "Pong", "keep_checkpoints": 2})


def test_old_checkpoints_are_pruned_but_never_the_best(tmp_path):
    store = checkpoints.Checkpoints(tmp_path, CONFIG)
    store.save_best({"mark": 0})
    for steps in (9, 10, 200):
        store.save({"mark": steps, "learner": {"steps": steps}}, steps)
    marks = {p.name[:4] + str(checkpoints.load(p)[1]["mark"]) for p in tmp_path.glob("*/*")}
    assert marks == {"best0", "step10", "step200", "late200"}


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = checkpoints.Checkpoints(tmp_path, CONFIG)
    store.save({"mark": 1}, 1)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        store.save({"mark": 2}, 2)
    assert checkpoints.load(checkpoints.find(tmp_path))[1]["mark"] == 1
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_damaged_foreign_and_newer_files_get_a_message_and_run_no_code(pong, tmp_path):
    good = checkpoints.find(pong).read_bytes()
    middle = len(good) // 2
    flipped = good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :]
    path = tmp_path / "file.pt"
    for data in (b"", b"text", good[:middle], flipped):
        path.write_bytes(data)
        with pytest.raises(UserError, match="damaged"):
            checkpoints.load(path)
    for content, message in (
        ({"weights": torch.ones(1)}, "not a Joyride checkpoint"),
        (Trap(tmp_path / "sprung"), "not a Joyride checkpoint"),
        ({"format": checkpoints.FORMAT, "version": checkpoints.VERSION + 1}, "newer Joyride"),
    ):
        torch.save(content, path)
        with pytest.raises(UserError, match=message):
            checkpoints.load(path)
    assert not (tmp_path / "sprung").exists()
