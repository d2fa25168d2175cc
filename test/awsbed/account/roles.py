"""The resource types of IAM."""

import functools
import json
from typing import Self

from calls import Refusal, call, pairs, without
from resource_type import Resource

iam = functools.partial(call, "iam")


class Role(Resource, kind="IAM::Role"):
    mutable = ("AssumeRolePolicyDocument", "Policies", "ManagedPolicyArns", "Description", "PermissionsBoundary")
    named_by = "RoleName"

    def create(self) -> None:
        made = iam("CreateRole", Tags=pairs(self.tags), **without(self.properties, "Policies", "ManagedPolicyArns") | {"RoleName": self.name(64)})["Role"]
        self.id, self.attributes = made["RoleName"], {"Arn": made["Arn"], "RoleId": made["RoleId"]}
        self.grant()

    def update(self, old: Self) -> None:
        if "AssumeRolePolicyDocument" in self.changed(old):
            iam("UpdateAssumeRolePolicy", RoleName=self.id, PolicyDocument=self.get("AssumeRolePolicyDocument"))
        if boundary := "PermissionsBoundary" in self.changed(old) and self.get("PermissionsBoundary"):
            iam("PutRolePermissionsBoundary", RoleName=self.id, PermissionsBoundary=boundary)
        elif "PermissionsBoundary" in self.changed(old):
            iam("DeleteRolePermissionsBoundary", RoleName=self.id)
        if self.tags != old.tags:
            iam("TagRole", RoleName=self.id, Tags=pairs(self.tags))
        self.grant()
        self.revoke([policy["PolicyName"] for policy in self.get("Policies", [])], self.get("ManagedPolicyArns", []))

    def grant(self) -> None:
        if sum(len(json.dumps(policy["PolicyDocument"], separators=(",", ":"))) for policy in self.get("Policies", [])) > 10240:
            raise Refusal(f"Maximum policy size of 10240 bytes exceeded for role {self.id}", "LimitExceeded")
        for policy in self.get("Policies", []):
            iam("PutRolePolicy", RoleName=self.id, **policy)
        for arn in self.get("ManagedPolicyArns", []):
            iam("AttachRolePolicy", RoleName=self.id, PolicyArn=arn)

    def revoke(self, kept_names: list[str], kept_arns: list[str]) -> None:
        for name in iam("ListRolePolicies", RoleName=self.id)["PolicyNames"]:
            if name not in kept_names:
                iam("DeleteRolePolicy", RoleName=self.id, PolicyName=name)
        for policy in iam("ListAttachedRolePolicies", RoleName=self.id)["AttachedPolicies"]:
            if policy["PolicyArn"] not in kept_arns:
                iam("DetachRolePolicy", RoleName=self.id, PolicyArn=policy["PolicyArn"])

    def delete(self) -> None:
        self.revoke([], [])
        iam("DeleteRole", RoleName=self.id)


class InstanceProfile(Resource, kind="IAM::InstanceProfile"):
    named_by = "InstanceProfileName"

    def create(self) -> None:
        made = iam("CreateInstanceProfile", **without(self.properties, "Roles") | {self.named_by: self.name(128)})["InstanceProfile"]
        self.id, self.attributes = made["InstanceProfileName"], {"Arn": made["Arn"]}
        iam("AddRoleToInstanceProfile", InstanceProfileName=self.id, RoleName=self.get("Roles")[0])

    def delete(self) -> None:
        for role in iam("GetInstanceProfile", InstanceProfileName=self.id)["InstanceProfile"]["Roles"]:
            iam("RemoveRoleFromInstanceProfile", InstanceProfileName=self.id, RoleName=role["RoleName"])
        iam("DeleteInstanceProfile", InstanceProfileName=self.id)


class RolePolicy(Resource, kind="IAM::RolePolicy"):
    mutable = ("PolicyDocument",)

    def create(self) -> None:
        self.update(self)
        self.id = self.get("PolicyName") + "|" + self.get("RoleName")

    def update(self, old: Self) -> None:
        iam("PutRolePolicy", **self.properties)

    def delete(self) -> None:
        iam("DeleteRolePolicy", **without(self.properties, "PolicyDocument"))


class OIDCProvider(Resource, kind="IAM::OIDCProvider"):
    def create(self) -> None:
        self.id = iam("CreateOpenIDConnectProvider", **self.properties)["OpenIDConnectProviderArn"]

    def delete(self) -> None:
        iam("DeleteOpenIDConnectProvider", OpenIDConnectProviderArn=self.id)
