"""Screens as a GIF or an MP4 at the game's own speed."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from ..config import UserError
from ..envs.game import Pixels
from .folder import replacing

FRAME_RATE = 60


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise UserError(f"record must end in .gif or .mp4, not {path.name!r}.")


def write_video(path: Path, screens: Iterable[Pixels], frame_skip: int) -> None:
    screens = iter(screens)
    first = next(screens)
    with replacing(path) as file:
        if path.suffix.lower() == ".gif":
            images = (_paletted(screen) for screen in screens)
            milliseconds = max(20, 10 * round(100 * frame_skip / FRAME_RATE))  # GIF counts in tens
            _paletted(first).save(
                file, "GIF", save_all=True, append_images=images, duration=milliseconds, loop=0
            )
        else:
            _write_mp4(file.name, first, screens, FRAME_RATE / frame_skip)


def _paletted(screen: Pixels) -> Image.Image:
    return Image.fromarray(screen).quantize(method=Image.Quantize.FASTOCTREE)


def _write_mp4(name: str, first: Pixels, rest: Iterable[Pixels], rate: float) -> None:
    import imageio_ffmpeg  # training never needs it

    height, width, _ = first.shape
    options = ["-f", "mp4", "-vf", "scale=iw*4:ih*2:flags=neighbor", "-preset", "veryfast"]
    writer = imageio_ffmpeg.write_frames(
        f"file:{name}", (width, height), fps=rate, macro_block_size=1, output_params=options
    )
    writer.send(None)
    for screen in itertools.chain([first], rest):
        writer.send(screen)
    writer.close()
