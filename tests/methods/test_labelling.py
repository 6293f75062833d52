"""The labelling page of a real run, in a real browser."""

import contextlib
import io
import re
import shutil
import sqlite3

import psutil
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import joyride
from helpers import TINY, Run, curve, wait_for
from joyride.config import UserError
from joyride.runtime.records import checkpoints


def stored(run, column="verdict"):
    with contextlib.closing(sqlite3.connect(run.folder / "labels.db")) as db:
        return [value for (value,) in db.execute(f"SELECT {column} FROM labels")]


def reward_model(run):
    with contextlib.suppress(OSError):  # pruned while it was being read
        return checkpoints.load(checkpoints.find(run.folder))[1]["rewards"]["preferences"]


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("no Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as p:
        yield p.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def address_of(run):
    return wait_for(lambda: re.search(r"http://\S+/", run.log.read_text()))[0]


def answer(page, act, given):
    expect(page.get_by_role("button", name="Tie")).to_be_enabled()
    act()
    expect(page.locator("#count")).to_have_text(f"{given} of 5 labels given")


def answer_behind_a_slow_poll(page):
    held = []
    page.route(re.compile("/state$|/label/"), lambda route: held.append(route), times=2)

    def next_request():
        while not held:
            page.wait_for_timeout(20)
        return held.pop()

    poll = next_request()
    page.keyboard.press("ArrowLeft")
    poll.continue_()  # its reply still names the pair that has just been answered
    label = next_request()
    assert page.get_by_role("button", name="Tie").is_disabled()
    label.continue_()


SETTINGS = {"method": "preferences", "labels": 5, "upfront": 1, "actors": 1}


def test_a_person_labels_and_the_reward_model_learns(page, tmp_path):
    with Run(tmp_path, **SETTINGS) as run:
        address, status = address_of(run), page.get_by_role("status")
        listening = [
            c.laddr.ip for c in run.process.net_connections() if c.status == psutil.CONN_LISTEN
        ]
        assert listening == ["127.0.0.1"]
        page.goto(address)
        wait_for(lambda: (run.folder / "summary.json").exists())
        untrained = wait_for(lambda: reward_model(run))
        expect(page.get_by_text("what you want it to learn in Pong")).to_be_visible()
        expect(status).to_contain_text("Training is waiting for you: it starts after 5 more.")

        answer(page, lambda: answer_behind_a_slow_poll(page), 1)
        assert len(stored(run)) == 1  # before the page moved on
        expect(page.get_by_role("button", name="Tie")).to_be_enabled()
        second = page.get_by_alt_text("The left clip").get_attribute("src")
        with Image.open(io.BytesIO(page.request.get(address + second).body())) as gif:
            assert gif.info["loop"] == 0
            assert len(set(gif.convert("RGB").getpixel((3, 100)))) == 3  # not gray
        answer(page, lambda: page.keyboard.press("ArrowLeft"), 2)
        answer(page, lambda: page.keyboard.press("u"), 1)
        expect(page.get_by_alt_text("The left clip")).to_have_attribute("src", second)

        label = f"label/{second.split('/')[1]}/left"
        for code, url, headers in (
            (404, re.sub(r"[^/]+/$", "", address) + label, {}),
            (403, address + label, {"Origin": "http://elsewhere.example"}),
            (400, address + label, {"Host": "elsewhere.example"}),
        ):
            assert page.request.post(url, headers=headers).status == code

        answer(page, lambda: page.get_by_alt_text("The right clip").dblclick(delay=100), 2)
        answer(page, page.get_by_role("button", name="Tie").click, 3)

        def hold_enter_on_undo():
            page.get_by_role("button", name="Undo").focus()
            for _ in range(10):
                page.keyboard.down("Enter")
                page.wait_for_timeout(30)
            page.keyboard.up("Enter")

        answer(page, hold_enter_on_undo, 2)
        answer(page, lambda: page.keyboard.press("ArrowUp"), 3)
        answer(page, lambda: page.keyboard.press("ArrowDown"), 3)  # "Can't tell" is not counted
        answer(page, lambda: page.keyboard.press("ArrowLeft"), 4)
        assert wait_for(lambda: reward_model(run))["steps"] == 0
        answer(page, lambda: page.keyboard.press("ArrowRight"), 5)
        expect(status).to_contain_text("That was the last one")

        trained = wait_for(lambda: (m := reward_model(run)) and m["steps"] and m)
        assert not torch.equal(trained["model"]["last"], untrained["model"]["last"])
        run.wait_for_progress()  # with nobody labelling
        run.process.kill()
        expect(status).to_contain_text("The run has stopped")
    assert stored(run) == ["left", "right", "tie", "unsure", "left", "right"]


def test_the_open_tab_carries_on_after_a_resume_with_new_pairs(page, tmp_path):
    repeatable = SETTINGS | {"single_process": True}
    with Run(tmp_path, **repeatable) as run:
        page.goto(address := address_of(run))
        for given in (1, 2):
            answer(page, lambda: page.keyboard.press("ArrowLeft"), given)
        run.process.kill()
        expect(page.get_by_role("status")).to_contain_text("If you resume it")
    shutil.rmtree(run.folder / "checkpoints", ignore_errors=True)  # so that it plays the same again
    (run.folder / "summary.json").unlink(missing_ok=True)
    with Run(tmp_path, resume=True, **repeatable) as run:
        assert address_of(run) == address
        for given in (3, 4):
            answer(page, lambda: page.keyboard.press("ArrowLeft"), given)
    assert len(set(stored(run, "hex(left_clip) || hex(right_clip)"))) == 4
    assert (run.folder / ".labelling").stat().st_mode & 0o077 == 0


def test_a_run_that_got_no_usable_label_fails_and_its_dashboard_is_its_own(tmp_path):
    with pytest.raises(UserError, match="0 usable labels"):
        joyride.train(game="Pong", steps=64, run_dir=tmp_path, **TINY, **SETTINGS)
    events = b"".join(path.read_bytes() for path in tmp_path.glob("events.*"))
    assert b"preferences/held_out_accuracy" in events
    assert b"Rooms" not in events
    assert {
        count
        for kind in ("trainers", "predictors")
        for _, count in curve(tmp_path, f"workers/{kind}")
    } == {1}
