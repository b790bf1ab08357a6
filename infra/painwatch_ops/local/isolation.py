"""Keeps the local stack off the network, whatever the user's AWS settings say."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

REGION = "us-east-1"
_THEIRS = ("AWS_", "BOTO_", "MOTO_", "POWERTOOLS_", "TEST_SERVER_MODE", "TEST_PROXY_MODE")
_OURS = {
    "AWS_ACCESS_KEY_ID": "local",
    "AWS_SECRET_ACCESS_KEY": "local",
    "AWS_DEFAULT_REGION": REGION,
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "SAM_CLI_TELEMETRY": "0",
}


@contextmanager
def mocked_aws() -> Iterator[None]:
    """Inside, boto3 talks to moto. A profile or an endpoint of the user's would bypass it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_THEIRS)}
    with patch.dict(os.environ, kept | _OURS, clear=True):
        from moto import mock_aws  # it reads its settings as it is imported

        with mock_aws(config={"lambda": {"use_docker": False}}):
            yield
