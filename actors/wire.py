"""The messages on an actor's request and wait pipes: (group, slot, t).

From the actor it means "observation t is in the slot"; to the actor, "its probabilities are".
"""

import os
import struct
from multiprocessing.connection import Connection

MESSAGE = struct.Struct("3i")
NO_SLOT = -1  # as the slot of a request: this group has none yet
EMPTY = -1  # as the t of an answer: this slot is yours to fill


def send(pipe: Connection, group: int, slot: int, t: int) -> None:
    # A write this small is atomic, so threads need no lock and a killed writer leaves no half.
    os.write(pipe.fileno(), MESSAGE.pack(group, slot, t))


def receive(pipe: Connection) -> list[tuple[int, int, int]]:
    """All that waits on a readable pipe."""
    data = os.read(pipe.fileno(), 16 * MESSAGE.size)
    if not data:
        raise EOFError
    return list(MESSAGE.iter_unpack(data))
