"""Mends moto's Auto Scaling groups: bounds, suspended processes, zones, versions, hooks and replacements."""

import time
from collections.abc import Callable
from typing import Any

from moto.autoscaling.exceptions import ValidationError
from moto.autoscaling.models import AutoScalingBackend, FakeAutoScalingGroup, InstanceState, TerminateInstanceActivity, autoscaling_backends

from calls import ACCOUNT, REGION, Json, Refusal
from instances import around, tags_of

WAITING = "Terminating:Wait"


def launch(group: Any) -> None:
    used = [state.instance.subnet_id for state in group.instance_states]
    policy = group.mixed_instances_policy or {}
    types = [override["InstanceType"] for override in policy.get("LaunchTemplate", {}).get("Overrides", [])]
    is_spot = int(policy.get("InstancesDistribution", {}).get("OnDemandPercentageAboveBaseCapacity", 100)) == 0
    instance = group.ec2_backend.run_instances(
        None, 1, None, [], subnet_id=min(group.vpc_zone_identifier.split(","), key=used.count), instance_market_options=is_spot,
        launch_template={"LaunchTemplateId": group.ec2_launch_template.id, "Version": group.launch_template_version},
        instance_type=types[0] if types else None, is_instance_type_default=not types,
        tags={"instance": group.get_propagated_tags() | {"aws:autoscaling:groupName": group.name}}).instances[0]
    group.instance_states.append(InstanceState(instance, protected_from_scale_in=group.new_instances_protected_from_scale_in, autoscaling_group=group))


def hook_of(group: Any) -> Any:
    hooks = group.autoscaling_backend.lifecycle_hooks.values()
    return next((h for h in hooks if h.auto_scaling_group_name == group.name and h.lifecycle_transition == "autoscaling:EC2_INSTANCE_TERMINATING"), None)


def in_service(group: Any) -> list[Any]:
    return [state for state in group.instance_states if state.lifecycle_state != WAITING]


def end(group: Any, state: Any) -> None:
    """Holds an instance while the group has a hook. It no longer counts."""
    hook = hook_of(group)
    state.lifecycle_state, state.held_until = WAITING, time.monotonic() + (int(hook.heartbeat_timeout) if hook else 0)


def settle(group: Any) -> None:
    suspended = set(group._suspended_processes)
    if not suspended & {"HealthCheck", "ReplaceUnhealthy", "Terminate"}:
        for state in in_service(group):
            if state.instance.state == "stopped" or state.health_status != "Healthy":
                end(group, state)
    # A group that cannot see or replace a lost instance goes on counting it.
    if not suspended & {"HealthCheck", "ReplaceUnhealthy"}:
        group.instance_states = [state for state in group.instance_states if state.instance.state != "terminated"]
    unprotected = [state for state in in_service(group) if not state.protected_from_scale_in]
    while "Terminate" not in suspended and len(in_service(group)) > group.desired_capacity and unprotected:
        end(group, unprotected.pop(0))
    for state in list(group.instance_states):
        if state.lifecycle_state == WAITING and (hook_of(group) is None or time.monotonic() >= state.held_until):
            group.instance_states.remove(state)
            state.instance.terminate()
    while "Launch" not in suspended and len(in_service(group)) < group.desired_capacity:
        launch(group)


def complete_action(name: str, hook: str, instance_id: str) -> None:
    group = autoscaling_backends[ACCOUNT][REGION].autoscaling_groups[name]
    held = [state for state in group.instance_states if state.instance.id == instance_id and state.lifecycle_state == WAITING]
    if not held or hook_of(group).name != hook:
        raise Refusal(f"No active Lifecycle Action found with instance ID {instance_id}")
    held[0].held_until = 0
    settle(group)


def settle_all() -> None:
    for group in autoscaling_backends[ACCOUNT][REGION].autoscaling_groups.values():
        settle(group)


def aim(group: Any, capacity: int | None) -> None:
    capacity = group.min_size if capacity is None else int(capacity)
    if not group.min_size <= capacity <= group.max_size:
        raise ValidationError(f"Desired capacity:{capacity} must be between the specified min size:{group.min_size} and max size:{group.max_size}")
    group.desired_capacity = capacity
    settle(group)


def update(inner: Callable[..., Any], group: Any, **change: Any) -> None:
    least, most = (getattr(group, key) if change[key] is None else int(change[key]) for key in ("min_size", "max_size"))
    capacity = min(max(group.desired_capacity, least), most) if change["desired_capacity"] is None else int(change["desired_capacity"])
    if not least <= capacity <= most:
        raise ValidationError(f"Desired capacity:{capacity} must be between the specified min size:{least} and max size:{most}")
    if not change["launch_template"]:
        change["mixed_instances_policy"] = change["mixed_instances_policy"] or group.mixed_instances_policy
    specification = (change["mixed_instances_policy"] or {}).get("LaunchTemplate", {}).get("LaunchTemplateSpecification")
    if specification and "LaunchTemplateId" in specification:
        specification.pop("LaunchTemplateName", None)
    inner(group, **change | {"min_size": least, "max_size": most, "desired_capacity": capacity})


def terminate_instance(inner: Callable[..., Any], backend: Any, instance_id: str, should_decrement: bool) -> Any:
    group = next((g for g in backend.autoscaling_groups.values() if any(s.instance.id == instance_id for s in g.instance_states)), None)
    if group is None:
        raise ValidationError(f"Instance Id not found - No managed instance found for instance ID: {instance_id}")
    if should_decrement and group.desired_capacity == group.min_size:
        raise ValidationError(f"Currently, desiredSize equals minSize ({group.min_size}). Terminating instance without replacement will violate "
                              "group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.")
    if hook_of(group) is None:
        return inner(backend, instance_id, should_decrement)
    state = next(s for s in group.instance_states if s.instance.id == instance_id)
    end(group, state)
    group.desired_capacity -= should_decrement
    return TerminateInstanceActivity(state.instance, group.desired_capacity + should_decrement)


def delete(backend: Any, group_name: str) -> None:
    if group := backend.autoscaling_groups.pop(group_name, None):
        for state in group.instance_states:
            state.instance.terminate()
        backend.lifecycle_hooks = {key: hook for key, hook in backend.lifecycle_hooks.items() if hook.auto_scaling_group_name != group_name}


def launched_from(state: Any) -> Json:
    template = state.auto_scaling_group.ec2_launch_template
    return {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": tags_of(state.instance)["aws:ec2launchtemplate:version"]}


def template_of(group: Any) -> Json | None:
    template = group.ec2_launch_template
    return None if group.mixed_instances_policy else {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": group.launch_template_version}


def mend() -> None:
    FakeAutoScalingGroup.set_desired_capacity = aim
    FakeAutoScalingGroup.launch_template = property(template_of)
    InstanceState.launch_template = property(launched_from)
    AutoScalingBackend.delete_auto_scaling_group = delete
    AutoScalingBackend.notify_terminate_instances = lambda *_: settle_all()
    around(FakeAutoScalingGroup, "update", update)
    around(AutoScalingBackend, "terminate_instance", terminate_instance)
