"""The resource types of a VPC."""

import secrets
from typing import Self

from calls import Json, Refusal, ec2, without
from resource_type import Resource, Tagged


def check_unused(identifier: str, filter_name: str) -> None:
    if ec2("DescribeNetworkInterfaces", Filters=[{"Name": filter_name, "Values": [identifier]}])["NetworkInterfaces"]:
        raise Refusal(f"resource {identifier} has a dependent object", "DependencyViolation")


class Vpc(Tagged, kind="EC2::VPC"):
    mutable = ("EnableDnsSupport", "EnableDnsHostnames")

    def create(self) -> None:
        made = ec2("CreateVpc", **without(self.properties, *self.mutable))["Vpc"]
        self.made(made["VpcId"], VpcId=made["VpcId"], CidrBlock=made["CidrBlock"])
        self.update(self)

    def update(self, old: Self) -> None:
        super().update(old)
        for name in set(self.mutable) & set(self.properties):
            ec2("ModifyVpcAttribute", VpcId=self.id, **{name: {"Value": self.get(name)}})

    def delete(self) -> None:
        groups = ec2("DescribeSecurityGroups", Filters=[{"Name": "vpc-id", "Values": [self.id]}])["SecurityGroups"]
        if any(group["GroupName"] != "default" for group in groups):
            raise Refusal(f"The vpc '{self.id}' has dependencies and cannot be deleted.", "DependencyViolation")
        ec2("DeleteVpc", VpcId=self.id)


class Subnet(Tagged, kind="EC2::Subnet"):
    mutable = ("MapPublicIpOnLaunch", "PrivateDnsNameOptionsOnLaunch")

    def create(self) -> None:
        made = ec2("CreateSubnet", **without(self.properties, *self.mutable))["Subnet"]
        self.made(made["SubnetId"], **{key: made[key] for key in ("SubnetId", "AvailabilityZone", "CidrBlock", "VpcId")})
        self.update(self)

    def update(self, old: Self) -> None:
        super().update(old)
        ec2("ModifySubnetAttribute", SubnetId=self.id, MapPublicIpOnLaunch={"Value": self.get("MapPublicIpOnLaunch", False)})

    def delete(self) -> None:
        check_unused(self.id, "subnet-id")
        ec2("DeleteSubnet", SubnetId=self.id)


class InternetGateway(Tagged, kind="EC2::InternetGateway"):
    def create(self) -> None:
        made = ec2("CreateInternetGateway", **self.properties)["InternetGateway"]["InternetGatewayId"]
        self.made(made, InternetGatewayId=made)

    def delete(self) -> None:
        ec2("DeleteInternetGateway", InternetGatewayId=self.id)


class GatewayAttachment(Resource, kind="EC2::VPCGatewayAttachment"):
    def create(self) -> None:
        ec2("AttachInternetGateway", **self.properties)
        self.id = "IGW|" + self.get("VpcId")

    def delete(self) -> None:
        ec2("DetachInternetGateway", **self.properties)


class RouteTable(Tagged, kind="EC2::RouteTable"):
    def create(self) -> None:
        made = ec2("CreateRouteTable", **self.properties)["RouteTable"]["RouteTableId"]
        self.made(made, RouteTableId=made)

    def delete(self) -> None:
        ec2("DeleteRouteTable", RouteTableId=self.id)


class Route(Resource, kind="EC2::Route"):
    mutable = ("GatewayId", "NatGatewayId")

    def create(self) -> None:
        ec2("CreateRoute", **self.properties)
        self.id = self.get("RouteTableId") + "|" + self.get("DestinationCidrBlock")

    def update(self, old: Self) -> None:
        old.delete()
        self.create()

    def delete(self) -> None:
        ec2("DeleteRoute", **without(self.properties, *self.mutable))


class RouteTableAssociation(Resource, kind="EC2::SubnetRouteTableAssociation"):
    def create(self) -> None:
        self.id = ec2("AssociateRouteTable", **self.properties)["AssociationId"]

    def delete(self) -> None:
        ec2("DisassociateRouteTable", AssociationId=self.id)


class Address(Resource, kind="EC2::EIP"):
    def create(self) -> None:
        made = ec2("AllocateAddress", **self.properties)
        self.id, self.attributes = made["PublicIp"], {"AllocationId": made["AllocationId"], "PublicIp": made["PublicIp"]}

    def delete(self) -> None:
        ec2("ReleaseAddress", AllocationId=self.attributes["AllocationId"])


class NatGateway(Tagged, kind="EC2::NatGateway"):
    def create(self) -> None:
        made = ec2("CreateNatGateway", **self.properties)["NatGateway"]
        self.made(made["NatGatewayId"], NatGatewayId=made["NatGatewayId"], EniId=made["NatGatewayAddresses"][0]["NetworkInterfaceId"])

    def delete(self) -> None:
        ec2("DeleteNatGateway", NatGatewayId=self.id)
        for address in ec2("DescribeAddresses", AllocationIds=[self.get("AllocationId")])["Addresses"]:
            if address.get("AssociationId"):
                ec2("DisassociateAddress", AssociationId=address["AssociationId"])
        ec2("DeleteNetworkInterface", NetworkInterfaceId=self.attributes["EniId"])


class Endpoint(Tagged, kind="EC2::VPCEndpoint"):
    mutable = ("SubnetIds", "SecurityGroupIds", "RouteTableIds", "PolicyDocument")

    def create(self) -> None:
        made = ec2("CreateVpcEndpoint", **self.properties)["VpcEndpoint"]["VpcEndpointId"]
        self.made(made, Id=made)

    def update(self, old: Self) -> None:
        super().update(old)
        lists = {verb + name: sorted(set(a.get(name, [])) - set(b.get(name, [])))
                 for name in self.mutable[:3] for verb, a, b in (("Add", self, old), ("Remove", old, self))}
        ec2("ModifyVpcEndpoint", VpcEndpointId=self.id, PolicyDocument=self.get("PolicyDocument"), **{key: ids or None for key, ids in lists.items()})

    def delete(self) -> None:
        ec2("DeleteVpcEndpoints", VpcEndpointIds=[self.id])


def permission(rule: Json) -> Json:
    sources = {"CidrIp": ("IpRanges", "CidrIp"), "CidrIpv6": ("Ipv6Ranges", "CidrIpv6"), "SourceSecurityGroupId": ("UserIdGroupPairs", "GroupId"),
               "DestinationSecurityGroupId": ("UserIdGroupPairs", "GroupId"), "SourcePrefixListId": ("PrefixListIds", "PrefixListId")}
    peers = {kind: [{field: rule[name], "Description": rule.get("Description")}] for name, (kind, field) in sources.items() if name in rule}
    return without(rule, "GroupId", "Description", *sources) | peers


class SecurityGroup(Tagged, kind="EC2::SecurityGroup"):
    mutable = ("SecurityGroupIngress", "SecurityGroupEgress")
    named_by = "GroupName"

    def create(self) -> None:
        made = ec2("CreateSecurityGroup", Description=self.get("GroupDescription"), GroupName=self.name(),
                   **without(self.properties, "GroupDescription", "GroupName", *self.mutable))["GroupId"]
        self.made(made, GroupId=made, VpcId=self.get("VpcId"))
        if self.get("SecurityGroupEgress"):
            ec2("RevokeSecurityGroupEgress", GroupId=made, IpPermissions=[permission({"IpProtocol": "-1", "CidrIp": "0.0.0.0/0"})])
        self.change_rules({})

    def update(self, old: Self) -> None:
        super().update(old)
        self.change_rules(old.properties)

    def change_rules(self, old: Json) -> None:
        for name in self.mutable:
            for verb, these, those in (("Revoke", old, self.properties), ("Authorize", self.properties, old)):
                if rules := [permission(rule) for rule in these.get(name, []) if rule not in those.get(name, [])]:
                    ec2(verb + name, GroupId=self.id, IpPermissions=rules)

    def delete(self) -> None:
        check_unused(self.id, "group-id")
        for other in ec2("DescribeSecurityGroups")["SecurityGroups"]:
            if other["GroupId"] != self.id and any(pair.get("GroupId") == self.id for rule in other["IpPermissions"] for pair in rule["UserIdGroupPairs"]):
                raise Refusal(f"resource {self.id} has a dependent object", "DependencyViolation")
        ec2("DeleteSecurityGroup", GroupId=self.id)


class Ingress(Resource, kind="EC2::SecurityGroupIngress"):
    mutable = ("Description",)

    def send(self, verb: str) -> None:
        ec2(verb + self.type.split("::")[-1], GroupId=self.get("GroupId"), IpPermissions=[permission(self.properties)])

    def create(self) -> None:
        self.send("Authorize")
        self.id = "sgr-" + secrets.token_hex(8)

    def delete(self) -> None:
        self.send("Revoke")


class Egress(Ingress, kind="EC2::SecurityGroupEgress"):
    pass


class Interface(Tagged, kind="EC2::NetworkInterface"):
    mutable = ("GroupSet", "Description")

    def create(self) -> None:
        made = ec2("CreateNetworkInterface", Groups=self.get("GroupSet"), **without(self.properties, "GroupSet"))["NetworkInterface"]
        self.made(made["NetworkInterfaceId"], Id=made["NetworkInterfaceId"], PrimaryPrivateIpAddress=made["PrivateIpAddress"])

    def update(self, old: Self) -> None:
        super().update(old)
        if "GroupSet" in self.changed(old):
            ec2("ModifyNetworkInterfaceAttribute", NetworkInterfaceId=self.id, Groups=self.get("GroupSet"))

    def delete(self) -> None:
        if ec2("DescribeNetworkInterfaces", NetworkInterfaceIds=[self.id])["NetworkInterfaces"][0]["Status"] == "in-use":
            raise Refusal(f"Network interface '{self.id}' is currently in use.")
        ec2("DeleteNetworkInterface", NetworkInterfaceId=self.id)
