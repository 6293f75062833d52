import random
import threading
import time

import pytest

from helpers import wait_for
from joyride.runtime.workers.adjuster import Climb
from joyride.runtime.workers.threads import WorkerThreads

START, MOST = {"actors": 1, "trainers": 1}, {"actors": 8, "trainers": 3}


def climb(speed, start=START, most=MOST, trials=200, noise=0.01, seed=0):
    rng, search = random.Random(seed), Climb(start, most)
    proposals = search.trials()
    tried = [next(proposals)]
    for trial in range(trials):
        tried.append(proposals.send(speed(tried[-1], trial) * rng.gauss(1, noise)))
    return search.kept, tried


def peaked(counts, _):
    return (100 - 15 * abs(counts["actors"] - 5)) * (1.2 if counts["trainers"] == 2 else 1)


@pytest.mark.parametrize("start", [START, MOST])
def test_it_finds_the_peak_stays_in_bounds_and_settles(start):
    kept, tried = climb(peaked, start)
    assert kept == {"actors": 5, "trainers": 2}
    assert all(1 <= counts[kind] <= MOST[kind] for counts in tried for kind in MOST)
    assert sum(counts != kept for counts in tried[-100:]) <= 4


def test_a_fixed_count_is_left_alone():
    _, tried = climb(peaked, most={"trainers": 3})
    assert {counts["actors"] for counts in tried} == {1}


def test_a_machine_that_speeds_up_is_not_taken_for_a_gain():
    assert climb(lambda _, trial: 1.1**trial)[0] == START


def test_through_noise_a_gain_is_found_and_a_loss_is_not_taken():
    def speed(counts, _):
        return 100 * (1.15 if counts["actors"] == 2 else 1) * 0.9 ** counts["trainers"]

    most = {"actors": 2, "trainers": 3}
    results = [climb(speed, most=most, trials=30, noise=0.07, seed=seed)[0] for seed in range(50)]
    assert results.count({"actors": 2, "trainers": 1}) >= 45


def test_a_removed_thread_finishes_its_work_and_a_failure_is_passed_on():
    class Worker:
        begun = done = 0
        fail = threading.Event()

        def work(self, timeout):
            if self.fail.is_set():
                raise KeyError("boom")
            self.begun += 1
            time.sleep(0.02)
            self.done += 1

    stays, goes = Worker(), Worker()
    threads = WorkerThreads("test", [stays, goes], 1)
    threads.resize(2)
    wait_for(lambda: goes.begun)
    threads.resize(1)
    begun, target = goes.begun, stays.done + 10
    wait_for(lambda: stays.done > target)
    assert begun <= goes.done == goes.begun <= begun + 1
    Worker.fail.set()
    with pytest.raises(KeyError, match="boom"):
        wait_for(threads.attend)
    threads.close()
