"""A VPC of the user's own, whose NAT gateway gives the crawl a fixed address."""

from collections.abc import Sequence

from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from trotline_cdk.errors import DeployError

INTERFACE_CALLS = [
    "ec2:CreateNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:DeleteNetworkInterface",
    "ec2:AssignPrivateIpAddresses",
    "ec2:UnassignPrivateIpAddresses",
]


class Network(Construct):
    """The VPC and subnets that requests to sites leave from.

    `vpc` is a construct or an id. Without `subnets`, which are ids, a construct's private subnets are taken.
    """

    def __init__(self, scope: Construct, id: str, *, vpc: ec2.IVpc | str, subnets: Sequence[str]) -> None:
        super().__init__(scope, id)
        if not subnets and not isinstance(vpc, str):
            subnets = [subnet.subnet_id for subnet in vpc.private_subnets]
        if not subnets:
            # A function in a public subnet gets no public address, and so reaches nothing.
            raise DeployError("trotline:subnets must name subnets of the VPC that have a route to a NAT gateway")
        self._subnets = list(subnets)
        self.security_group = ec2.CfnSecurityGroup(
            self,
            "SecurityGroup",
            vpc_id=vpc if isinstance(vpc, str) else vpc.vpc_id,
            group_description="Trotline: connections out, and none in",
        )

    def place(self, function: lambda_.Function) -> None:
        resource = function.node.default_child
        assert isinstance(resource, lambda_.CfnFunction)
        resource.vpc_config = lambda_.CfnFunction.VpcConfigProperty(
            subnet_ids=self._subnets, security_group_ids=[self.security_group.attr_group_id]
        )
        # Lambda makes these calls with the function's role, and wants them on all resources. The code may make none.
        # They go in the role's default policy, which the function waits for.
        allow = iam.PolicyStatement(actions=INTERFACE_CALLS, resources=["*"])
        from_code = {"Null": {"lambda:SourceFunctionArn": "false"}}
        deny = iam.PolicyStatement(
            effect=iam.Effect.DENY, actions=INTERFACE_CALLS, resources=["*"], conditions=from_code
        )
        for statement in (allow, deny):
            function.grant_principal.add_to_principal_policy(statement)
