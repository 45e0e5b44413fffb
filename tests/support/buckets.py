"""A real S3-compatible server on loopback, with one key that writes and one that reads."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support.data import REPOSITORY
from tests.support.project import wait_until
from tests.support.server import unused_port

WEED = REPOSITORY / ".apps/s3/bin/weed"
SECRET = "not-a-real-secret-0123456789"


def credentials(url, who):
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": who,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def s3_server(folder):
    """Gives its address. It has a bucket called team."""
    if not WEED.exists():
        pytest.skip("seaweedfs is not installed")
    identities = [
        {"name": who, "credentials": [{"accessKey": who, "secretKey": SECRET}], "actions": actions}
        for who, actions in (("writer", ["Admin"]), ("reader", ["Read", "List"]))
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = {
        f"{part}.port{kind}": unused_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [WEED, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    command += [
        f"-s3.config={folder}/s3.json",
        "-master.volumeSizeLimitMB=64",
        "-master.telemetry=false",
    ]
    command += ["-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    try:
        wait_until(lambda: server.poll() is not None or _makes_bucket(url))
        assert server.poll() is None, (folder / "log").read_text()
        yield url
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _makes_bucket(url):
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    keys = {"aws_access_key_id": "writer", "aws_secret_access_key": SECRET}
    once = Config(retries={"total_max_attempts": 1}, defaults_mode="legacy")
    client = Session().create_client("s3", "us-east-1", endpoint_url=url, config=once, **keys)
    with suppress(BotoCoreError, ClientError):
        with suppress(
            client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou
        ):
            client.create_bucket(Bucket="team")
        return client.put_object(Bucket="team", Key="ready", Body=b"1")
