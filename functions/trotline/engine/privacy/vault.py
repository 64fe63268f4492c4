"""The entries that `trotline secret` stores. A laptop keeps each in a file, and a stack in an SSM parameter."""

import json
import re

from trotline.authoring.session import Credentials
from trotline.engine.util.digest import digest


def secret_entry(name: str) -> str:
    return f"secrets/{name}"


def login_entry(spider: str) -> str:
    return spider if re.fullmatch(r"[A-Za-z0-9_.-]+", spider) else digest(spider)


def login_to_text(credentials: Credentials) -> str:
    return json.dumps({"username": credentials.username, "password": credentials.password})


def login_from_text(text: str | None) -> Credentials | None:
    return Credentials(**json.loads(text)) if text else None
