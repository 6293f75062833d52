"""A search without processes."""

from joyride.config import GameConfig
from joyride.envs import make_exact_game
from joyride.methods.go_explore.search.rollouts import Explorer
from joyride.methods.go_explore.search.score_table import ScoreTable
from joyride.methods.go_explore.search.search import Search
from joyride.methods.go_explore.settings import SearchSettings


def searched(steps, game="MontezumaRevenge", stored=None, seed=0, **settings):
    """A search that has run for some steps in this process."""
    config, score_table = SearchSettings(**{"cells": "ram"} | settings), ScoreTable(2**14)
    search = Search(GameConfig(game), config, score_table, seed, stored)
    explorer = Explorer(make_exact_game(GameConfig(game)), search.profile, config, score_table)
    while search.steps < steps:
        starts, job = search.job()
        search.absorb(starts, list(explorer.run(job)))
    return search


def practising(curriculum, stages):
    """The curriculum's plan with only these stages in play. With none, episodes start at reset."""
    plan = curriculum.plan()
    weighted = {s: each._replace(weight=s in stages) for s, each in plan.stages.items()}
    return plan._replace(stages=weighted)
