"""The search's speed beside the bare emulator's, with a small archive and with a huge one."""

import dataclasses
import random
import tempfile
from pathlib import Path

import psutil

from joyride.methods.go_explore.routes import Route
from joyride.methods.go_explore.search.phase import to_arrays, to_tensors
from joyride.methods.go_explore.search.score_table import ScoreTable
from joyride.methods.go_explore.search.search import Search
from joyride.methods.go_explore.search.storage import load_cells, store_cells
from joyride.methods.go_explore.settings import SearchSettings
from joyride.runtime.records import checkpoints

from .harness import Options, bare_emulator, on_every_core, report, train

GAME, CELLS = "MontezumaRevenge", 1_000_000


def run(options: Options) -> None:
    def beside_bare(name: str, folder: Path, **settings: object) -> None:
        """The emulator is timed just before and just after, in case the machine's speed drifts."""
        before = on_every_core(bare_emulator, GAME, options.seconds / 4)
        rate = train(folder, game=GAME, method="search", **settings)["steps_per_second"]
        bare = (before + on_every_core(bare_emulator, GAME, options.seconds / 4)) / 2
        report(f"{name} (bare emulator {bare:,.0f})", rate, bare)

    steps = int(on_every_core(bare_emulator, GAME, 1) * options.seconds)
    with tempfile.TemporaryDirectory() as scratch:
        ram, pixels = Path(scratch, "ram"), Path(scratch, "pixels")
        beside_bare("RAM cells", ram, cells="ram", steps=steps)
        beside_bare("pixel cells", pixels, cells="pixels", steps=steps)
        print(f"  an archive of {CELLS:,} cells takes {_inflate(ram) / 2**30:.2f} GB")
        beside_bare(
            f"RAM cells, {CELLS:,} kept", ram, resume=True, steps=2 * steps, max_cells=2 * CELLS
        )


def _inflate(run: Path) -> int:
    """Fill a run's archive with copies of its cells under new keys. Returns its loaded size."""
    config, state = checkpoints.load(checkpoints.find(run))
    stored = to_arrays(state["search"])
    real, rng = load_cells(stored["cells"]), random.Random(0)
    before = psutil.Process().memory_info().rss
    copies = [
        dataclasses.replace(
            cell,
            key=rng.getrandbits(63),
            route=Route(cell.route.parent, cell.route.chunk)
            if cell.route.parent
            else Route(cell.route),
        )
        for cell in rng.choices(real, k=CELLS - len(real))
    ]
    stored["cells"] = store_cells(real + copies)
    del copies
    state |= {"search": to_tensors(stored), "timed": (0, 0.0)}
    checkpoints.Checkpoints(run, config).save(state, checkpoints.steps_in(state))
    search = Search(config.game, config.section(SearchSettings), ScoreTable(), 0, stored)
    del stored, state
    assert len(search.archive.cells) == CELLS
    return psutil.Process().memory_info().rss - before
