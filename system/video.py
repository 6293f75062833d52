"""Screens as a GIF or an MP4 at the game's own speed."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .files import replacing

Pixels = NDArray[np.uint8]


def write_video(path: Path, screens: Iterable[Pixels], rate: float) -> None:
    with replacing(path) as file:
        if path.suffix.lower() == ".gif":
            write_gif(file, screens, rate)
        else:
            _write_mp4(file.name, iter(screens), rate)


def write_gif(file: BinaryIO, screens: Iterable[Pixels], rate: float) -> None:
    images = map(_paletted, screens)
    milliseconds = max(20, 10 * round(100 / rate))  # GIF counts in tens
    next(images).save(
        file, "GIF", save_all=True, append_images=images, duration=milliseconds, loop=0
    )


def _paletted(screen: Pixels) -> Image.Image:
    return Image.fromarray(screen).quantize(method=Image.Quantize.FASTOCTREE)


def _write_mp4(name: str, screens: Iterator[Pixels], rate: float) -> None:
    import imageio_ffmpeg  # training never needs it

    first = next(screens)
    height, width, _ = first.shape
    stretch = 4 if height > width else 2  # an Atari's pixels are twice as wide as they are high
    options = ["-f", "mp4", "-vf", f"scale=iw*{stretch}:ih*2:flags=neighbor", "-preset", "veryfast"]
    writer = imageio_ffmpeg.write_frames(
        f"file:{name}", (width, height), fps=rate, macro_block_size=1, output_params=options
    )
    writer.send(None)
    for screen in itertools.chain([first], screens):
        writer.send(screen)
    writer.close()
