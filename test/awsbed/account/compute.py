"""The resource types of instances, their volumes and their groups."""

import base64
import functools
from typing import Self

from calls import Json, Refusal, call, ec2, pairs, without
from resource_type import Resource, Tagged

autoscaling = functools.partial(call, "autoscaling")


class Volume(Tagged, kind="EC2::Volume"):
    mutable = ("Size", "VolumeType", "Iops", "Throughput", "AvailabilityZone", "Encrypted")

    def create(self) -> None:
        made = ec2("CreateVolume", **self.properties)["VolumeId"]
        self.made(made, VolumeId=made)

    def update(self, old: Self) -> None:
        super().update(old)
        if {"AvailabilityZone", "Encrypted"} & set(self.changed(old)):
            raise Refusal("Volume properties other than AutoEnableIO, type, size, and IOPS cannot be updated.")
        if set(self.changed(old)) - {"Tags"}:
            ec2("ModifyVolume", VolumeId=self.id, **{key: self.get(key) for key in self.mutable[:4]})

    def snapshot(self) -> None:
        ec2("CreateSnapshot", VolumeId=self.id, TagSpecifications=[{"ResourceType": "snapshot", "Tags": pairs(self.own_tags())}])

    def delete(self) -> None:
        ec2("DeleteVolume", VolumeId=self.id)


class VolumeAttachment(Resource, kind="EC2::VolumeAttachment"):
    def create(self) -> None:
        ec2("AttachVolume", **self.properties)
        self.id = self.get("VolumeId") + "|" + self.get("InstanceId")

    def delete(self) -> None:
        attachments = ec2("DescribeVolumes", VolumeIds=[self.get("VolumeId")])["Volumes"][0].get("Attachments", [])
        if any(attachment["InstanceId"] == self.get("InstanceId") for attachment in attachments):
            ec2("DetachVolume", **self.properties)


class LaunchTemplate(Resource, kind="EC2::LaunchTemplate"):
    mutable = ("LaunchTemplateData", "VersionDescription", "TagSpecifications")
    named_by = "LaunchTemplateName"

    def data(self) -> Json:
        if len(base64.b64decode(self.get("LaunchTemplateData").get("UserData", ""))) > 16384:
            raise Refusal("User data is limited to 16384 bytes.")
        return self.get("LaunchTemplateData")

    def create(self) -> None:
        self.id = ec2("CreateLaunchTemplate", **self.properties | {self.named_by: self.name(128), "LaunchTemplateData": self.data()})["LaunchTemplate"]["LaunchTemplateId"]
        self.attributes = {"LaunchTemplateId": self.id, "LatestVersionNumber": "1", "DefaultVersionNumber": "1"}

    def update(self, old: Self) -> None:
        if self.changed(old):
            made = ec2("CreateLaunchTemplateVersion", LaunchTemplateId=self.id, LaunchTemplateData=self.data(), VersionDescription=self.get("VersionDescription"))
            self.attributes["LatestVersionNumber"] = str(made["LaunchTemplateVersion"]["VersionNumber"])

    def delete(self) -> None:
        ec2("DeleteLaunchTemplate", LaunchTemplateId=self.id)


class Instance(Tagged, kind="EC2::Instance"):
    mutable = ("InstanceType", "UserData")

    def create(self) -> None:
        request = without(self.properties, "Volumes", "AvailabilityZone", "PropagateTagsToVolumeOnCreation")
        if profile := self.get("IamInstanceProfile"):
            request["IamInstanceProfile"] = {"Name": profile}
        request["NetworkInterfaces"] = [without(nic, "GroupSet") | {"Groups": nic.get("GroupSet")} for nic in self.get("NetworkInterfaces", [])] or None
        kinds = ["instance", "volume"] if self.get("PropagateTagsToVolumeOnCreation") else ["instance"]
        tags = [{"ResourceType": kind, "Tags": pairs(self.own_tags())} for kind in kinds]
        made = ec2("RunInstances", MinCount=1, MaxCount=1, TagSpecifications=tags, **request)["Instances"][0]
        self.id = made["InstanceId"]
        self.attributes = {"InstanceId": self.id, "PrivateIp": made["PrivateIpAddress"], "PrivateDnsName": made["PrivateDnsName"],
                           "AvailabilityZone": made["Placement"]["AvailabilityZone"]}
        for volume in self.get("Volumes", []):
            ec2("AttachVolume", InstanceId=self.id, **volume)

    def update(self, old: Self) -> None:
        super().update(old)
        if names := set(self.changed(old)) - {"Tags"}:
            ec2("StopInstances", InstanceIds=[self.id])
            for name in names:
                ec2("ModifyInstanceAttribute", InstanceId=self.id, **{name: {"Value": base64.b64decode(self.get(name)) if name == "UserData" else self.get(name)}})
            ec2("StartInstances", InstanceIds=[self.id])

    def delete(self) -> None:
        ec2("TerminateInstances", InstanceIds=[self.id])


class Group(Resource, kind="AutoScaling::AutoScalingGroup"):
    mutable = ("MinSize", "MaxSize", "DesiredCapacity", "LaunchTemplate", "MixedInstancesPolicy", "VPCZoneIdentifier", "TargetGroupARNs",
               "CapacityRebalance", "HealthCheckType", "HealthCheckGracePeriod", "TerminationPolicies", "NewInstancesProtectedFromScaleIn",
               "LifecycleHookSpecificationList")
    named_by = "AutoScalingGroupName"

    def request(self) -> Json:
        if "UpdatePolicy" in self.definition:
            raise Refusal("The test bed does not roll groups")
        return without(self.properties, "LifecycleHookSpecificationList") | {"VPCZoneIdentifier": ",".join(self.get("VPCZoneIdentifier"))}

    def hooks(self) -> dict[str, Json]:
        return {hook["LifecycleHookName"]: hook for hook in self.get("LifecycleHookSpecificationList", [])}

    def put_hooks(self) -> None:
        for hook in self.hooks().values():
            autoscaling("PutLifecycleHook", AutoScalingGroupName=self.id, **hook)

    def group_tags(self, name: str) -> list[Json]:
        kept = {tag["Key"] for tag in self.given.get("Tags", []) if str(tag["PropagateAtLaunch"]).lower() != "true"}
        return [tag | {"PropagateAtLaunch": tag["Key"] not in kept, "ResourceId": name, "ResourceType": "auto-scaling-group"} for tag in pairs(self.own_tags())]

    def create(self) -> None:
        name = self.name()
        autoscaling("CreateAutoScalingGroup", Tags=self.group_tags(name), **self.request() | {self.named_by: name})
        self.id = name
        self.put_hooks()
        self.attributes = {"AutoScalingGroupARN": autoscaling("DescribeAutoScalingGroups", AutoScalingGroupNames=[name])["AutoScalingGroups"][0]["AutoScalingGroupARN"]}

    def update(self, old: Self) -> None:
        if gone := [tag for tag in old.group_tags(self.id) if tag["Key"] not in self.own_tags()]:
            autoscaling("DeleteTags", Tags=gone)
        autoscaling("CreateOrUpdateTags", Tags=self.group_tags(self.id))
        autoscaling("UpdateAutoScalingGroup", **without(self.request(), "TargetGroupARNs") | {self.named_by: self.id})
        self.put_hooks()
        for name in set(old.hooks()) - set(self.hooks()):
            autoscaling("DeleteLifecycleHook", AutoScalingGroupName=self.id, LifecycleHookName=name)
        for verb, these, those in (("Detach", old, self), ("Attach", self, old)):
            if arns := sorted(set(these.get("TargetGroupARNs", [])) - set(those.get("TargetGroupARNs", []))):
                autoscaling(verb + "LoadBalancerTargetGroups", AutoScalingGroupName=self.id, TargetGroupARNs=arns)

    def delete(self) -> None:
        left = autoscaling("DescribeLifecycleHooks", AutoScalingGroupName=self.id)["LifecycleHooks"]
        if left and any(group["Instances"] for group in autoscaling("DescribeAutoScalingGroups", AutoScalingGroupNames=[self.id])["AutoScalingGroups"]):
            raise Refusal("CloudFormation would wait for the group's hook, which the test bed does not")
        autoscaling("DeleteAutoScalingGroup", AutoScalingGroupName=self.id, ForceDelete=True)
