"""The resource types of EKS, held to AWS's API model. The front runs each cluster's control plane."""

import json
from typing import Any, ClassVar, Self

from calls import ACCOUNT, REGION, Json, Refusal, call, checked, ec2, pairs, tell_front, without
from resource_type import Resource

# Deleted clusters stay, for their history.
CLUSTERS: dict[str, Json] = {}
MODES = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]
# The add-ons that there are, and whether each becomes active only once the cluster has a node.
ADDONS = {"vpc-cni": False, "kube-proxy": False, "eks-pod-identity-agent": False, "coredns": True, "aws-ebs-csi-driver": True,
          "metrics-server": True, "aws-efs-csi-driver": True}


def addon_versions(name: str, minor: str) -> list[str]:
    """Returns the newest first, and then the default."""
    return [f"v{minor}.{patch}-eksbuild.1" for patch in (2, 1)] if name in ADDONS else []


def check_role(arn: str, service: str = "") -> None:
    role = call("iam", "GetRole", RoleName=arn.rsplit("/", 1)[-1])["Role"]
    if service not in json.dumps(role["AssumeRolePolicyDocument"]):
        raise Refusal(f"Role {arn} cannot be assumed by {service}", "InvalidParameterException")


class Cluster(Resource, kind="EKS::Cluster"):
    mutable = ("Version", "ResourcesVpcConfig", "AccessConfig", "Logging", "UpgradePolicy", "DeletionProtection", "EncryptionConfig")
    named_by = "Name"

    def settings(self) -> Json:
        request = checked("eks", "CreateCluster", without(self.properties, "Logging") | {"Name": self.id or self.name(100)})
        vpc, access = request["resourcesVpcConfig"], request.get("accessConfig", {})
        subnets = ec2("DescribeSubnets", SubnetIds=vpc["subnetIds"])["Subnets"]
        if len({subnet["AvailabilityZone"] for subnet in subnets}) < 2:
            raise Refusal("Subnets specified must be in at least two different AZs", "InvalidParameterException")
        public, private = vpc.get("endpointPublicAccess", True), vpc.get("endpointPrivateAccess", False)
        if not public and not private:
            raise Refusal("Private and public endpoint access cannot be false", "InvalidParameterException")
        check_role(request["roleArn"], "eks.amazonaws.com")
        return {"Name": request["name"], "Version": request["version"], "VPC": subnets[0]["VpcId"], "Protected": request.get("deletionProtection"),
                "ServiceCIDR": request.get("kubernetesNetworkConfig", {}).get("serviceIpv4Cidr", "172.20.0.0/16"),
                "Mode": access.get("authenticationMode", "CONFIG_MAP"), "CreatorIsAdmin": access.get("bootstrapClusterCreatorAdminPermissions", True),
                "Access": {"Public": public, "Private": private, "PublicCIDRs": vpc.get("publicAccessCidrs", ["0.0.0.0/0"] * public)}}

    def create(self) -> None:
        settings = self.settings()
        name = settings["Name"]
        if name in CLUSTERS and not CLUSTERS[name]["Deleted"]:
            raise Refusal(f"Cluster already exists with name: {name}", "ResourceInUseException")
        plane = tell_front("eks/CreateCluster", **settings)
        tags = {f"kubernetes.io/cluster/{name}": "owned", "aws:eks:cluster-name": name}
        group = ec2("CreateSecurityGroup", GroupName="eks-cluster-sg-" + name, Description="EKS created security group", VpcId=settings["VPC"],
                    TagSpecifications=[{"ResourceType": "security-group", "Tags": pairs(tags)}])["GroupId"]
        CLUSTERS[name] = settings | {"Deleted": False, "AccessHistory": [settings["Access"]], "Entries": {}, "Addons": {}, "PodRoles": {}}
        self.id = name
        self.attributes = plane | {"Arn": f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{name}", "ClusterSecurityGroupId": group}

    def update(self, old: Self) -> None:
        record, settings = CLUSTERS[self.id], self.settings()
        if MODES.index(settings["Mode"]) - MODES.index(record["Mode"]) not in (0, 1):
            raise Refusal(f"Unsupported authentication mode update from {record['Mode']} to {settings['Mode']}", "InvalidParameterException")
        if (step := int(settings["Version"].split(".")[1]) - int(record["Version"].split(".")[1])) not in (0, 1):
            raise Refusal(f"Unsupported Kubernetes minor version update from {record['Version']} to {settings['Version']}", "InvalidParameterException")
        tell_front("eks/UpdateClusterVersion" if step else "eks/UpdateClusterConfig", **settings)
        if settings["Access"] != record["Access"]:
            record["AccessHistory"].append(settings["Access"])
        record |= settings

    def delete(self) -> None:
        if CLUSTERS[self.id]["Protected"]:
            raise Refusal("The cluster has deletion protection enabled", "InvalidRequestException")
        tell_front("eks/DeleteCluster", Name=self.id)
        CLUSTERS[self.id]["Deleted"] = True
        ec2("DeleteSecurityGroup", GroupId=self.attributes["ClusterSecurityGroupId"])


class Part(Resource):
    """Something that a cluster has one of for each key."""

    table: ClassVar[str]

    def entry(self) -> tuple[str, Any]:
        raise NotImplementedError

    def cluster(self) -> Json:
        record = CLUSTERS.get(self.get("ClusterName"))
        if record is None or record["Deleted"]:
            raise Refusal(f"No cluster found for name: {self.get('ClusterName')}.", "ResourceNotFoundException")
        return record

    def send(self, verb: str) -> None:
        tell_front("eks/" + verb + self.type.split("::")[-1], Name=self.get("ClusterName"))

    def create(self) -> None:
        key, value = self.entry()
        if key in self.cluster()[self.table]:
            raise Refusal(f"The specified resource is already in use on this cluster: {key}", "ResourceInUseException")
        self.send("Create")
        self.cluster()[self.table][key] = value
        self.id = key

    def update(self, old: Self) -> None:
        self.send("Update")
        self.cluster()[self.table][self.id] = self.entry()[1]

    def delete(self) -> None:
        self.send("Delete")
        CLUSTERS[self.get("ClusterName")][self.table].pop(self.id, None)


class AccessEntry(Part, kind="EKS::AccessEntry"):
    mutable = ("Username", "KubernetesGroups", "AccessPolicies")
    table = "Entries"

    def entry(self) -> tuple[str, Any]:
        request = checked("eks", "CreateAccessEntry", without(self.properties, "AccessPolicies"))
        arn, kind, user, groups = request["principalArn"], request.get("type", "STANDARD"), request.get("username", ""), request.get("kubernetesGroups", [])
        policies = [checked("eks", "AssociateAccessPolicy", policy | {"ClusterName": "", "PrincipalArn": arn}) for policy in self.get("AccessPolicies", [])]
        faults = {
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]": self.cluster()["Mode"] == "CONFIG_MAP",
            "The principalArn parameter format is not valid": not arn.startswith("arn:aws:iam::"),
            f"The test bed does not know entries of type {kind}": kind not in ("STANDARD", "EC2_LINUX"),
            "Only a STANDARD entry may have a username, groups or policies": kind != "STANDARD" and (user or groups or policies),
            f"The username {user} is invalid, it cannot start with a reserved prefix": user.startswith(("system:", "eks:", "aws:", "amazon:", "iam:")),
            "A kubernetes group name cannot start with system:": any(group.startswith("system:") for group in groups),
            "The specified access entry resource is already in use on this cluster": self.cluster()["CreatorIsAdmin"] and arn == f"arn:aws:iam::{ACCOUNT}:user/operator",
        }
        if found := [fault for fault, is_so in faults.items() if is_so]:
            raise Refusal(found[0], "InvalidParameterException")
        if kind == "EC2_LINUX":
            check_role(arn)
        return arn, {"Type": kind, "Username": user, "Groups": groups, "Policies": [p["policyArn"] for p in policies if p["accessScope"]["type"] == "cluster"]}


class Addon(Part, kind="EKS::Addon"):
    mutable = ("AddonVersion", "ConfigurationValues", "ResolveConflicts", "PreserveOnDelete")
    table = "Addons"

    def entry(self) -> tuple[str, Any]:
        request = checked("eks", "CreateAddon", without(self.properties, "PreserveOnDelete"))
        name, version = request["addonName"], request.get("addonVersion", "")
        offered = addon_versions(name, self.cluster()["Version"])
        if not offered or version not in ("", *offered):
            raise Refusal(f"Addon version {version} of {name} is not supported", "InvalidParameterException")
        nodes = [{"Name": "tag-key", "Values": ["kubernetes.io/cluster/" + self.get("ClusterName")]}, {"Name": "instance-state-name", "Values": ["running"]}]
        if ADDONS[name] and not ec2("DescribeInstances", Filters=nodes)["Reservations"]:
            raise Refusal(f"InsufficientNumberOfReplicas: {name} did not stabilize, as no node is there for its pods")
        return name, version


class PodIdentity(Part, kind="EKS::PodIdentityAssociation"):
    mutable = ("RoleArn",)
    table = "PodRoles"

    def entry(self) -> tuple[str, Any]:
        request = checked("eks", "CreatePodIdentityAssociation", self.properties)
        check_role(request["roleArn"], "pods.eks.amazonaws.com")
        return request["namespace"] + "/" + request["serviceAccount"], request["roleArn"]
