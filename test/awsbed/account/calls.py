"""The calls that CloudFormation makes for the operator. They go through the front, like any other."""

import functools
import json
import os
import threading
import urllib.error
import urllib.request
from typing import Any
from xml.sax.saxutils import escape

import botocore.session
from botocore.config import Config
from botocore.handlers import base64_encode_user_data
from botocore.model import Shape

ACCOUNT = os.environ["BED_ACCOUNT"]
REGION = os.environ["AWS_DEFAULT_REGION"]
FRONT = os.environ["AWS_ENDPOINT_URL"]

Json = dict[str, Any]

session = botocore.session.get_session()
# A template's user data is base64 already.
session.unregister("before-parameter-build.ec2.RunInstances", base64_encode_user_data)
making = threading.Lock()


class Refusal(Exception):
    """What CloudFormation, or a service behind it, would refuse."""

    def __init__(self, message: str, code: str = "ValidationError") -> None:
        super().__init__(message)
        self.code = code


@functools.cache
def client(service: str) -> Any:
    with making:
        return session.create_client(service, config=Config(retries={"mode": "standard", "max_attempts": 5}))


def fit(shape: Shape, value: Any) -> Any:
    """Gives a template's value the spelling and types of AWS's API model, and refuses what that lacks."""
    match shape.type_name:
        case "structure":
            names = {name.lower(): name for name in shape.members}
            given = {key.lower(): item for key, item in value.items() if item is not None}
            if unknown := [key for key in value if key.lower() not in names]:
                raise Refusal(f"extraneous key [{unknown[0]}] is not permitted in {shape.name}")
            if missing := [name for name in shape.required_members if name.lower() not in given]:
                raise Refusal(f"required key [{missing[0]}] not found in {shape.name}")
            return {names[key]: fit(shape.members[names[key]], item) for key, item in given.items()}
        case "list":
            return [fit(shape.member, item) for item in value]
        case "integer" | "long":
            return int(value)
        case "boolean":
            return str(value).lower() == "true"
        case "string":
            return value if isinstance(value, str) else json.dumps(value)
    return value


def call(service: str, operation: str, **parameters: Any) -> Json:
    api = client(service)
    shape = api.meta.service_model.operation_model(operation).input_shape
    return getattr(api, botocore.xform_name(operation))(**fit(shape, parameters))


ec2 = functools.partial(call, "ec2")


def tell_front(path: str, **about: Any) -> Json:
    """For a call that moto lacks. The front decides and records it all the same."""
    try:
        with urllib.request.urlopen(f"{FRONT}/-/{path}", json.dumps(about).encode()) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as error:
        raise Refusal(error.read().decode()) from error


def checked(service: str, operation: str, request: Json) -> Json:
    return fit(session.get_service_model(service).operation_model(operation).input_shape, request)


def pairs(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def without(properties: Json, *names: str) -> Json:
    return {key: value for key, value in properties.items() if key not in names}


def xml(value: Any, member: str = "member") -> str:
    """Writes an answer. EC2 has another name for the members of a list."""
    match value:
        case dict():
            return "".join(f"<{key}>{xml(item, member)}</{key}>" for key, item in value.items() if item is not None)
        case list():
            return "".join(f"<{member}>{xml(item, member)}</{member}>" for item in value)
        case bool():
            return str(value).lower()
    return escape(str(value), {"\r": "&#13;"})
