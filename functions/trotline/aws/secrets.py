"""Secrets on a stack: one SecureString parameter in SSM for each, and for each spider's login."""

import boto3

from trotline.aws import clients


def parameter_name(stack: str, entry: str) -> str:
    return f"/trotline/{stack}/{entry}"


def read(stack: str, entry: str) -> str | None:
    ssm = clients.client("ssm")
    try:
        return str(ssm.get_parameter(Name=parameter_name(stack, entry), WithDecryption=True)["Parameter"]["Value"])
    except ssm.exceptions.ParameterNotFound:
        return None


def write(session: boto3.Session, stack: str, entry: str, value: str) -> str:
    """Store a value, and return the parameter's name."""
    name = parameter_name(stack, entry)
    session.client("ssm").put_parameter(
        Name=name, Value=value, Type="SecureString", Overwrite=True, Tier="Intelligent-Tiering"
    )
    return name
