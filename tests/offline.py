"""The environment that keeps boto3 and the CDK away from any real AWS account."""

import os
from pathlib import Path


def environment(endpoint: str, scratch: Path) -> dict[str, str]:
    """Return variables to lay over `os.environ`: dummy credentials, one loopback endpoint, no telemetry."""
    return {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
        # The CDK CLI addresses buckets by path only when this one is set.
        "AWS_ENDPOINT_URL_S3": endpoint,
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "CDK_HOME": str(scratch / "cdk"),
        "XDG_CONFIG_HOME": str(scratch / "config"),
        "DOCKER_HOST": f"unix://{scratch / 'no-docker.sock'}",
        "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "20",
    }
