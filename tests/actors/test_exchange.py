from multiprocessing import Pipe

from joyride.actors import wire
from joyride.actors.exchange import Exchange, Pipes

STEPS = 2


class Player:
    def __init__(self, exchange):
        (requests, self.ask), (self.listen, answers) = Pipe(False), Pipe(False)
        self.exchange, self.pipes = exchange, Pipes(requests, answers)
        exchange.connect(self.pipes)
        self.request(wire.NO_SLOT, 0)

    def request(self, slot, t):
        wire.send(self.ask, 0, slot, t)
        self.exchange.answer(self.exchange.gather(0))

    def heard(self):
        return [message[1:] for message in wire.receive(self.listen)] if self.listen.poll() else []


def test_a_full_pool_holds_actors_back_until_a_slot_is_released():
    exchange = Exchange(1, STEPS)
    player = Player(exchange)
    assert player.heard() == [(0, wire.EMPTY)]
    player.request(0, STEPS)
    assert player.heard() == []
    assert exchange.take(2, 0) == []
    exchange.release(exchange.take(1, 0))
    assert player.heard() == [(0, wire.EMPTY)]


def test_a_parked_actor_finishes_its_unroll_and_begins_no_other():
    exchange = Exchange(2, STEPS)
    player = Player(exchange)
    exchange.park(player.pipes, True)
    player.request(0, 1)
    player.request(0, STEPS)
    assert player.heard() == [(0, wire.EMPTY), (0, 1)]
    assert exchange.take(1, 0) == [0]
    exchange.park(player.pipes, False)
    assert player.heard() == [(1, wire.EMPTY)]


def test_a_dead_actors_slot_is_freed_but_not_while_a_predictor_has_it():
    exchange = Exchange(1, STEPS)
    dead, heir = Player(exchange), Player(exchange)
    wire.send(dead.ask, 0, 0, 1)
    in_prediction = exchange.gather(0)
    dead.ask.close()
    exchange.gather(0)
    assert heir.heard() == []
    exchange.answer(in_prediction)
    assert heir.heard() == [(0, wire.EMPTY)]
