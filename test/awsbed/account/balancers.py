"""The resource types of load balancers, and what moto's classic ones lack."""

import functools
from collections.abc import Callable
from typing import Any, Self

from moto.elb.models import FakeHealthCheck, LoadBalancer

from calls import call, pairs, without
from instances import around
from resource_type import Resource

elb = functools.partial(call, "elbv2")


class Balancer(Resource, kind="ElasticLoadBalancingV2::LoadBalancer"):
    mutable = ("LoadBalancerAttributes", "SecurityGroups", "Subnets")
    named_by = "Name"

    def create(self) -> None:
        request = without(self.properties, "LoadBalancerAttributes") | {"Name": self.name(32)}
        made = elb("CreateLoadBalancer", Tags=pairs(self.own_tags()), **request)["LoadBalancers"][0]
        self.id, self.attributes = made["LoadBalancerArn"], {key: made[key] for key in ("LoadBalancerArn", "DNSName", "LoadBalancerName", "CanonicalHostedZoneId")}
        self.update(self)

    def update(self, old: Self) -> None:
        if attributes := self.get("LoadBalancerAttributes"):
            elb("ModifyLoadBalancerAttributes", LoadBalancerArn=self.id, Attributes=attributes)
        for name in {"SecurityGroups", "Subnets"} & set(self.changed(old)):
            elb("Set" + name, LoadBalancerArn=self.id, **{name: self.get(name)})

    def delete(self) -> None:
        elb("DeleteLoadBalancer", LoadBalancerArn=self.id)


class TargetGroup(Resource, kind="ElasticLoadBalancingV2::TargetGroup"):
    health = ("HealthCheckEnabled", "HealthCheckProtocol", "HealthCheckPort", "HealthCheckPath", "HealthCheckIntervalSeconds",
              "HealthCheckTimeoutSeconds", "HealthyThresholdCount", "UnhealthyThresholdCount", "Matcher")
    mutable = ("Targets", "TargetGroupAttributes", *health)
    named_by = "Name"

    def create(self) -> None:
        request = without(self.properties, "Targets", "TargetGroupAttributes") | {"Name": self.name(32)}
        self.id = elb("CreateTargetGroup", Tags=pairs(self.own_tags()), **request)["TargetGroups"][0]["TargetGroupArn"]
        self.attributes = {"TargetGroupArn": self.id}
        self.update(self)

    def update(self, old: Self) -> None:
        if set(self.health) & set(self.changed(old)):
            elb("ModifyTargetGroup", TargetGroupArn=self.id, **{key: self.get(key) for key in self.health})
        if attributes := self.get("TargetGroupAttributes"):
            elb("ModifyTargetGroupAttributes", TargetGroupArn=self.id, Attributes=attributes)
        if gone := [target for target in old.get("Targets", []) if target not in self.get("Targets", [])]:
            elb("DeregisterTargets", TargetGroupArn=self.id, Targets=gone)
        if targets := self.get("Targets"):
            elb("RegisterTargets", TargetGroupArn=self.id, Targets=targets)

    def delete(self) -> None:
        elb("DeleteTargetGroup", TargetGroupArn=self.id)


class Listener(Resource, kind="ElasticLoadBalancingV2::Listener"):
    mutable = ("Port", "Protocol", "DefaultActions")

    def create(self) -> None:
        self.id = elb("CreateListener", **self.properties)["Listeners"][0]["ListenerArn"]
        self.attributes = {"ListenerArn": self.id}

    def update(self, old: Self) -> None:
        if self.changed(old):
            elb("ModifyListener", ListenerArn=self.id, **without(self.properties, "LoadBalancerArn"))

    def delete(self) -> None:
        elb("DeleteListener", ListenerArn=self.id)


def with_default_check(inner: Callable[..., Any], balancer: Any, *args: Any, **kwargs: Any) -> None:
    inner(balancer, *args, **kwargs)
    balancer.health_check = FakeHealthCheck("5", "10", "2", "30", f"TCP:{balancer.listeners[0].instance_port}")


def mend() -> None:
    around(LoadBalancer, "__init__", with_default_check)
