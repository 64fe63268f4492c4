"""Templates for tests to read. They are quick to make, because the bundle is left out as it is for `cdk list`."""

from typing import Any

from aws_cdk import App, Stack
from aws_cdk.assertions import Template


def new_app(**context: object) -> App:
    keys = {f"trotline:{key}": value for key, value in context.items()}
    return App(context={"aws:cdk:bundling-stacks": [], **keys})


class Synthesized:
    def __init__(self, stack: Stack) -> None:
        self.template = Template.from_stack(stack).to_json()

    def all(self, type: str) -> list[dict[str, Any]]:
        """The properties of every resource of a type."""
        resources = self.template["Resources"].values()
        return [resource.get("Properties", {}) for resource in resources if resource["Type"] == type]

    def id(self, name: str) -> str:
        """The logical id of the one resource whose construct path ends in `name`, such as "SpiderFunction"."""
        # An id is the path's parts and then eight characters of hash.
        [id] = [id for id in self.template["Resources"] if id[:-8].endswith(name)]
        return id

    def resource(self, name: str) -> dict[str, Any]:
        return self.template["Resources"][self.id(name)]

    def __getitem__(self, name: str) -> dict[str, Any]:
        return self.resource(name)["Properties"]

    def ref(self, name: str) -> dict[str, Any]:
        return {"Ref": self.id(name)}

    def arn(self, name: str) -> dict[str, Any]:
        return {"Fn::GetAtt": [self.id(name), "Arn"]}
