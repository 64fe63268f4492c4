"""A stack for those who have none of their own."""

from typing import Any

from aws_cdk import Environment, Stack
from constructs import Construct

from trotline_cdk.construct import Trotline
from trotline_cdk.options import read_stack_name


class TrotlineStack(Stack):
    """A stack that holds one `Trotline` with these `arguments`.

    Its name is `name`, or `trotline:name`, or "Trotline".
    """

    def __init__(
        self,
        scope: Construct,
        name: str | None = None,
        *,
        env: Environment | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(scope, read_stack_name(scope, name), env=env, description="Trotline: scheduled web scraping")
        self.trotline = Trotline(self, "Trotline", **arguments)
