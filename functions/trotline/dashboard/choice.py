"""Which form of `Place` serves a backend."""

from trotline.backends.base import Backend
from trotline.backends.local import LocalBackend
from trotline.dashboard.laptop import Laptop
from trotline.dashboard.places import Place


def place_for(backend: Backend) -> Place:
    if isinstance(backend, LocalBackend):
        return Laptop(backend)
    from trotline.backends.stack import StackBackend  # these import boto3
    from trotline.dashboard.deployed import Deployed

    assert isinstance(backend, StackBackend)
    return Deployed(backend)
