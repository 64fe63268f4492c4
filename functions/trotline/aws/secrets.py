"""Logins on a stack: one SecureString parameter in SSM for each spider."""

import json
import re

import boto3

from trotline.authoring.session import Credentials
from trotline.aws import clients
from trotline.engine.util.digest import digest


def parameter_name(stack: str, spider: str) -> str:
    return f"/trotline/{stack}/{spider if re.fullmatch(r'[A-Za-z0-9_.-]+', spider) else digest(spider)}"


def read(stack: str, spider: str) -> Credentials | None:
    ssm = clients.client("ssm")
    try:
        value = ssm.get_parameter(Name=parameter_name(stack, spider), WithDecryption=True)["Parameter"]["Value"]
    except ssm.exceptions.ParameterNotFound:
        return None
    return Credentials(**json.loads(value))


def write(session: boto3.Session, stack: str, spider: str, credentials: Credentials) -> str:
    """Store a spider's credentials, and return the parameter's name."""
    name, value = parameter_name(stack, spider), {"username": credentials.username, "password": credentials.password}
    session.client("ssm").put_parameter(Name=name, Value=json.dumps(value), Type="SecureString", Overwrite=True)
    return name
