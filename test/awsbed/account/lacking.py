"""Answers the calls that moto lacks."""

import io
import json
from urllib.parse import parse_qsl

from werkzeug.wrappers import Request, Response

import connect
import groups
from calls import Json, Refusal, xml
from eks import addon_versions

# Those of a new account. Any other is one of vCPUs.
QUOTAS = {"L-0263D0A3": 5, "L-F678F1CE": 5}


def filters_of(form: dict[str, str]) -> dict[str, list[str]]:
    return {name: [value for other, value in form.items() if other.startswith(key.removesuffix("Name") + "Value.")]
            for key, name in form.items() if key.startswith("Filter.") and key.endswith(".Name")}


def query(form: dict[str, str]) -> Json | None:
    match form.get("Action"):
        case "DescribeInstanceConnectEndpoints":
            return {"instanceConnectEndpointSet": connect.described(filters_of(form))}
        case "GetEbsDefaultKmsKeyId":
            return {"kmsKeyId": "alias/aws/ebs"}
        case "DescribeInstanceTopology":
            return {"instanceSet": []}
        case "CompleteLifecycleAction":
            groups.complete_action(form["AutoScalingGroupName"], form["LifecycleHookName"], form["InstanceId"])
            return {"CompleteLifecycleActionResult": ""}
    return None


def serve(service: str, request: Request) -> Response | None:
    if service == "eks" and request.path == "/addons/supported-versions":
        versions = addon_versions(request.args["addonName"], request.args["kubernetesVersion"])
        return Response(json.dumps({"addons": [{"addonVersions": [{"addonVersion": v, "compatibilities": [{"defaultVersion": v == versions[-1]}]} for v in versions]}]}))
    if service == "servicequotas":
        return Response(json.dumps({"Quota": {"Value": QUOTAS.get(json.loads(request.get_data())["QuotaCode"], 256)}}))
    if service not in ("ec2", "autoscaling"):
        return None
    request.environ["wsgi.input"] = io.BytesIO(request.get_data())
    form = dict(parse_qsl(request.get_data(as_text=True)))
    try:
        answer = query(form)
    except Refusal as error:
        return Response(xml({"ErrorResponse": {"Error": {"Code": error.code, "Message": str(error)}}}), 400)
    return None if answer is None else Response(xml({form["Action"] + "Response": answer}, "item"))
