"""What a descriptor needs before it can run, and loading its models."""

import importlib.util
from dataclasses import dataclass

from pixkin.descriptors.naming import get_descriptor
from pixkin.descriptors.neural import OnnxModel
from pixkin.descriptors.protocol import Descriptor
from pixkin.descriptors.sums import parts_of
from pixkin.progress import Progress


@dataclass(frozen=True, slots=True)
class Requirements:
    """What a descriptor still needs on this machine.

    Attributes
    ----------
    installed : bool
        False if it needs the neural extra, and that is not installed.
    download_bytes : int
        How much its first use would download. Without the extra, that is the full size of its models.
    """

    installed: bool
    download_bytes: int


def requirements(descriptor: str | Descriptor) -> Requirements:
    """Say what a descriptor still needs, without downloading or loading anything.

    Parameters
    ----------
    descriptor : str or Descriptor
        Such as "spectral+siglip".

    Returns
    -------
    Requirements

    Raises
    ------
    InputError
        If there is no such descriptor.

    Examples
    --------
    >>> requirements("spectral")
    Requirements(installed=True, download_bytes=0)
    """
    networks = _networks(get_descriptor(descriptor))
    installed = all(importlib.util.find_spec(name) for network in networks for name in network.libraries)
    return Requirements(installed, sum(network.bytes_to_download() for network in networks))


def load_models(descriptor: Descriptor, progress: Progress, *, start: bool = True) -> None:
    """Download and build the networks that describe pictures, and with `start` also load them."""
    for network in _networks(descriptor):
        if start:
            network.load(progress)
        else:
            network.model_file(progress)


def _networks(descriptor: Descriptor) -> list[OnnxModel]:
    return [part for part in parts_of(descriptor) if isinstance(part, OnnxModel)]
