"""The instance's metadata."""

import http.client
import os

connection = http.client.HTTPConnection(os.environ["AWS_EC2_METADATA_SERVICE_ENDPOINT"].removeprefix("http://"))


def ask(method: str, path: str, headers: dict[str, str]) -> bytes:
    connection.request(method, "/latest/" + path, headers=headers)
    answer = connection.getresponse()
    if answer.status != 200:
        raise SystemExit(f"the metadata service answered {answer.status} for {path}")
    return answer.read()


def read(path: str) -> bytes:
    token = ask("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    return ask("GET", path, {"X-aws-ec2-metadata-token": token.decode()})


def value(name: str) -> str:
    return read("meta-data/" + name).decode()
