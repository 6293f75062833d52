"""numba's compiler, as all of Joyride uses it."""

from collections.abc import Callable
from typing import Any

import numba


def compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Cached on disk, if the install or the user's cache folder can be written to."""
    try:
        return numba.njit(function, cache=True, nogil=True, **options)
    except RuntimeError:
        return numba.njit(function, nogil=True, **options)


def reordered[F: Callable[..., Any]](function: F) -> F:
    """Compiled with leave to add floats in any order, so that sums use vector instructions."""
    return compiled(function, fastmath={"reassoc", "contract"})
