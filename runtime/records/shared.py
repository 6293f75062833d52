"""A shared policy: its weights and settings in one safetensors file, here or on the Hub."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...config import UserError, Values
from ...methods.base import State
from ...system.extras import import_extra

FILE, SCHEME = "model.safetensors", "hf://"


def to_bytes(weights: dict[str, Any], header: Values) -> bytes:
    """The `header` is a checkpoint's: its format, version and settings."""
    plain = {name: tensor.contiguous().clone() for name, tensor in weights.items()}
    return import_extra("safetensors.torch", "hub").save(plain, {"joyride": json.dumps(header)})


def read(path: Path) -> State:
    """As a checkpoint that holds nothing but a policy."""
    with import_extra("safetensors", "hub").safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["joyride"])
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    return header | {"learner": {"policy": weights, "steps": header["steps"]}}


@contextlib.contextmanager
def hub(repo: str) -> Iterator[Any]:
    """The Hub's client, whose failures become one line."""
    client = import_extra("huggingface_hub", "hub")
    try:
        yield client
    except UserError:
        raise
    except Exception as error:  # its own, and those of whichever HTTP library it uses
        raise UserError(f"{SCHEME}{repo}: {' '.join(str(error).split())}") from error


def download(address: str) -> Path:
    """From hf://owner/name, or hf://owner/name@revision, into the Hub's cache."""
    repo, _, revision = address.strip().removeprefix(SCHEME).rstrip("/").partition("@")
    with hub(repo) as client:
        return Path(client.hf_hub_download(repo, FILE, revision=revision or None))
