"""EC2 Instance Connect Endpoints, which moto lacks. The front opens their tunnels."""

import secrets
from typing import Any, Self

from calls import REGION, Json, Refusal, checked, ec2, tell_front, without
from resource_type import Resource

ENDPOINTS: dict[str, Json] = {}


class Endpoint(Resource, kind="EC2::InstanceConnectEndpoint"):
    def create(self) -> None:
        checked("ec2", "CreateInstanceConnectEndpoint", self.properties)
        tell_front("call/ec2:CreateInstanceConnectEndpoint")
        vpc = ec2("DescribeSubnets", SubnetIds=[self.get("SubnetId")])["Subnets"][0]["VpcId"]
        if any(other["VPC"] == vpc for other in ENDPOINTS.values()):
            raise Refusal("You've reached the quota for the maximum number of Instance Connect Endpoints for this VPC.", "ResourceLimitExceeded")
        interface = ec2("CreateNetworkInterface", SubnetId=self.get("SubnetId"), Groups=self.get("SecurityGroupIds"))["NetworkInterface"]["NetworkInterfaceId"]
        self.id = "eice-" + secrets.token_hex(9)[1:]
        ENDPOINTS[self.id] = {"Host": f"{self.id}.{secrets.token_hex(4)}.ec2-instance-connect-endpoint.{REGION}.amazonaws.com",
                              "VPC": vpc, "Groups": self.get("SecurityGroupIds"), "Interface": interface, "Tags": self.own_tags()}

    def update(self, old: Self) -> None:
        ENDPOINTS[self.id]["Tags"] = self.own_tags()

    def delete(self) -> None:
        tell_front("call/ec2:DeleteInstanceConnectEndpoint")
        ec2("DeleteNetworkInterface", NetworkInterfaceId=ENDPOINTS.pop(self.id)["Interface"])


def described(filters: dict[str, list[str]]) -> list[Json]:
    fields = {name: {"instance-connect-endpoint-id": name, "vpc-id": e["VPC"], "state": "create-complete"} for name, e in ENDPOINTS.items()}
    return [{"instanceConnectEndpointId": name, "dnsName": e["Host"], "vpcId": e["VPC"], "state": "create-complete", "securityGroupIdSet": e["Groups"],
             "tagSet": [{"key": key, "value": value} for key, value in e["Tags"].items()]}
            for name, e in ENDPOINTS.items() if all(fields[name][key] in values for key, values in filters.items())]


def admits_ssh(group: Any, sources: list[str]) -> bool:
    return any(rule.source_group.get("GroupId") in sources and (rule.ip_protocol == "-1" or int(rule.from_port) <= 22 <= int(rule.to_port)) for rule in group.ingress_rules)


def tunnels(backend: Any) -> Json:
    """Returns each endpoint with the addresses whose security groups let it in."""
    return {name: without(e, "Tags") | {"Reaches": [nic.private_ip_address for nic in backend.enis.values()
                                                    if any(admits_ssh(group, e["Groups"]) for group in nic.group_set)]} for name, e in list(ENDPOINTS.items())}
