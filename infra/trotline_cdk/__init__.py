"""Trotline on AWS: a construct for your own stack, and a stack that holds only that construct."""

from trotline_cdk.construct import Trotline
from trotline_cdk.errors import DeployError
from trotline_cdk.stack import TrotlineStack

__all__ = ["DeployError", "Trotline", "TrotlineStack"]
