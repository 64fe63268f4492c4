"""One of the runtime's handlers as a Lambda function, with its own role and log group."""

from collections.abc import Mapping

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_sqs as sqs
from aws_cdk.aws_scheduler_targets import LambdaInvoke
from constructs import Construct

from trotline_cdk.target import Target

TIMEOUT = Duration.seconds(120)
TICK = Duration.minutes(1)
ARCHITECTURES = {"arm64": lambda_.Architecture.ARM_64, "x86_64": lambda_.Architecture.X86_64}


class Handler(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        module: str,
        code: lambda_.Code,
        target: Target,
        environment: Mapping[str, str],
        memory: int = 256,
        timeout: Duration = TIMEOUT,
        feeds_itself: bool = False,
    ) -> None:
        super().__init__(scope, id)
        log_group = logs.LogGroup(
            self, "Logs", retention=logs.RetentionDays.ONE_MONTH, removal_policy=RemovalPolicy.DESTROY
        )
        # The default role could write to every log group in the account.
        role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log_group.grant_write(role)
        self.function = lambda_.Function(
            self,
            "Function",
            code=code,
            handler=f"{module}.handler",
            runtime=lambda_.Runtime(f"python{target.python}", lambda_.RuntimeFamily.PYTHON),
            architecture=ARCHITECTURES[target.architecture],
            memory_size=memory,
            timeout=timeout,
            role=role,
            log_group=log_group,
            environment={**environment, "POWERTOOLS_SERVICE_NAME": id.lower()},
            # Lambda otherwise ends a function -> queue -> function chain after about 16 hops, and a crawl is one.
            recursive_loop=lambda_.RecursiveLoop.ALLOW if feeds_itself else None,
        )

    def consume(self, queue: sqs.IQueue, *, max_concurrency: int) -> None:
        """Have the function consume a queue.

        The limit on concurrency is the event source's, because a new account has no concurrency to reserve.
        """
        queue.grant(self.function, "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
        self.function.add_event_source_mapping(
            "Source",
            event_source_arn=queue.queue_arn,
            batch_size=10,
            report_batch_item_failures=True,
            max_concurrency=max_concurrency,
        )

    def run_each_minute(self) -> None:
        """Invoke the function each minute.

        The next tick does a lost one's work, so neither Scheduler nor Lambda keeps an old one.
        """
        self.function.configure_async_invoke(retry_attempts=0, max_event_age=TICK)
        scheduler.Schedule(
            self,
            "Tick",
            schedule=scheduler.ScheduleExpression.rate(TICK),
            target=LambdaInvoke(
                self.function, input=scheduler.ScheduleTargetInput.from_object({}), retry_attempts=2, max_event_age=TICK
            ),
        )
