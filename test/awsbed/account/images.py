"""The public parameters that name stock images, and those images."""

import hashlib
import io
import json
import re

from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from werkzeug.wrappers import Request, Response

from calls import ACCOUNT, REGION, Json

SYSTEMS = {
    r"/aws/service/debian/release/(?:1[23]|bookworm|trixie)/latest/(amd64|arm64)": ("debian", "/dev/xvda"),
    r"/aws/service/canonical/ubuntu/server/2[46]\.04/stable/current/(amd64|arm64)/hvm/ebs-gp3/ami-id": ("ubuntu", "/dev/sda1"),
    r"/aws/service/eks/optimized-ami/1\.\d+/amazon-linux-2023/(x86_64|arm64)/(?:standard|nvidia)/recommended/image_id": ("al2023", "/dev/xvda"),
}


def parameter(name: str) -> Json | None:
    """Registers an image when it is first asked for, under its parameter's name."""
    for pattern, (system, root) in SYSTEMS.items():
        if found := re.fullmatch(pattern, name):
            backend, image = ec2_backends[ACCOUNT][REGION], "ami-" + hashlib.sha256(name.encode()).hexdigest()[:17]
            if image not in backend.amis:
                backend.amis[image] = Ami(backend, image, name=name, description=system, owner_id="136693071363", public=True, virtualization_type="hvm",
                                          architecture=found[1].replace("amd64", "x86_64"), root_device_type="ebs", root_device_name=root, region_name=REGION + "a")
            return {"Name": name, "Type": "String", "Value": image, "Version": 1, "DataType": "text"}
    return None


def serve(request: Request) -> Response | None:
    if request.headers.get("X-Amz-Target") != "AmazonSSM.GetParameter":
        return None
    body = request.get_data()
    request.environ["wsgi.input"] = io.BytesIO(body)
    found = parameter(json.loads(body)["Name"])
    return Response(json.dumps({"Parameter": found}), content_type="application/x-amz-json-1.1") if found else None
