"""The account as the Go side needs it. See state.go."""

import json
from typing import Any

from moto.autoscaling.models import autoscaling_backends
from moto.ec2.models import ec2_backends
from moto.ecr.models import ecr_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.iam.models import iam_backends
from moto.s3.models import s3_backends
from moto.secretsmanager.models import secretsmanager_backends
from moto.sqs.models import sqs_backends

from calls import ACCOUNT, REGION, Json
from connect import ENDPOINTS, tunnels
from eks import CLUSTERS
from groups import WAITING
from instances import tags_of
from stack import living


def ways_out(ec2: Any, instance: Any) -> tuple[bool, list[str]]:
    """Returns whether an instance reaches the internet, and the services that its VPC has endpoints for."""
    subnet = instance.nics[0].subnet
    tables = [table for table in ec2.route_tables.values() if table.vpc_id == subnet.vpc_id]
    table = next((t for t in tables if subnet.id in t.associations.values()), tables[0] if tables else None)
    routes = [route for route in table.routes.values() if route.destination_cidr_block == "0.0.0.0/0"] if table else []
    endpoints = [e for e in ec2.vpc_end_points.values() if e.vpc_id == subnet.vpc_id and e.state != "deleted"]
    usable = [e for e in endpoints if (e.private_dns_enabled if (e.vpc_endpoint_type or "").lower() == "interface" else table.id in e.route_table_ids)]
    is_open = any(route.nat_gateway or (route.gateway and instance.nics[0].public_ip) for route in routes)
    return is_open, [e.service_name.removeprefix(f"com.amazonaws.{REGION}.") for e in usable]


def describe_instance(ec2: Any, iam: Any, instance: Any) -> Json:
    profile, tags, image = iam.instance_profiles.get(instance.profile_name), tags_of(instance), ec2.amis[instance.image_id]
    is_open, endpoints = ways_out(ec2, instance)
    making = [stack.name for stack in living() if stack.status.endswith("_IN_PROGRESS")]
    return {
        "ID": instance.id, "State": instance.state, "Address": instance.private_ip, "PublicAddress": instance.nics[0].public_ip,
        "Hostname": instance.private_dns_name, "Zone": instance._placement.zone,
        "Type": instance.instance_type, "Image": image.id, "ImageName": image.name, "System": image.description, "Tags": tags, "Subnet": instance.subnet_id,
        "UserData": instance.user_data.as_bytes().decode() if instance.user_data else "", "Reboots": instance.reboots,
        "Profile": instance.profile_name, "Role": profile.roles[0].name if profile and profile.roles else "",
        "Volumes": sorted({device.volume_id for device in instance.block_device_mapping.values()} - instance.born_with),
        "Unfinished": tags.get("aws:cloudformation:stack-name") in making and "aws:autoscaling:groupName" not in tags,
        "Internet": is_open, "Endpoints": endpoints, "HTTPTokens": instance.metadata_options.http_tokens, "Hops": instance.metadata_options.http_put_response_hop_limit}


def describe_role(role: Any) -> Json:
    managed = [next(v.document for v in policy.versions if v.is_default) for policy in role.managed_policies.values()]
    return {"ID": role.id, "ARN": role.arn, "Trust": json.loads(role.assume_role_policy_document),
            "Policies": [json.loads(p) if isinstance(p, str) else p for p in [*role.policies.values(), *managed]]}


def describe_balancer(elb: Any, balancer: Any) -> Json:
    ports = {}
    for listener in balancer.listeners.values():
        action = listener.default_actions[0].data
        group = elb.target_groups[action.get("TargetGroupArn") or action["ForwardConfig"]["TargetGroups"][0]["TargetGroupArn"]]
        ports[listener.port] = [{"ID": target["Id"], "Port": int(target["Port"])} for target in group.targets.values()]
    return {"Name": balancer.dns_name, "Ports": ports}


def bucket_policies() -> Json:
    """Returns those that S3 would heed. By default a bucket blocks public ones."""
    return {b.name: json.loads(b.policy) for b in s3_backends[ACCOUNT]["aws"].buckets.values()
            if b.policy and b.public_access_block and b.public_access_block.block_public_policy == b.public_access_block.restrict_public_buckets == "false"}


def all_tags(ec2: Any, elb: Any) -> Json:
    """Returns them by id, ARN, or name."""
    return (ec2.tags | elb.tagging_service.tags | {t.name: ec2.tags.get(t.id, {}) for t in ec2.launch_templates.values()}
            | {name: balancer.tags for name, balancer in elb_backends[ACCOUNT][REGION].load_balancers.items()})


def things(ec2: Any, elb: Any, iam: Any) -> list[str]:
    vpcs = [vpc.id for vpc in ec2.vpcs.values() if not vpc.is_default]
    default = [vpc.id for vpc in ec2.vpcs.values() if vpc.is_default]
    kinds = {
        "stack": [stack.name for stack in living()], "vpc": vpcs, "interface": ec2.enis, "volume": ec2.volumes, "launch-template": ec2.launch_templates,
        "subnet": [s.id for s in ec2.describe_subnets() if s.vpc_id not in default],
        "security-group": [g.id for g in ec2.describe_security_groups() if g.name != "default"],
        "internet-gateway": ec2.internet_gateways, "address": [a.public_ip for a in ec2.addresses],
        "nat-gateway": [g.id for g in ec2.nat_gateways.values() if g.state != "deleted"],
        "endpoint": [e.id for e in ec2.vpc_end_points.values() if e.state != "deleted"],
        "instance": [i.id for i in ec2.all_instances() if i.state != "terminated"],
        "snapshot": [s.id for s in ec2.snapshots.values() if not s.from_ami],
        "group": autoscaling_backends[ACCOUNT][REGION].autoscaling_groups, "balancer": elb.load_balancers, "target-group": elb.target_groups,
        "role": [r.name for r in iam.roles.values() if not r.path.startswith("/aws-service-role/")], "instance-profile": iam.instance_profiles,
        "connect-endpoint": list(ENDPOINTS), "oidc-provider": iam.open_id_providers, "queue": sqs_backends[ACCOUNT][REGION].queues,
        "classic-balancer": elb_backends[ACCOUNT][REGION].load_balancers, "public-bucket": bucket_policies(),
        "eks-cluster": [name for name, cluster in CLUSTERS.items() if not cluster["Deleted"]]}
    return sorted(f"{kind} {name}" for kind, names in kinds.items() for name in names)


def describe() -> Json:
    ec2, elb, iam = ec2_backends[ACCOUNT][REGION], elbv2_backends[ACCOUNT][REGION], iam_backends[ACCOUNT]["aws"]
    return {
        "Instances": [describe_instance(ec2, iam, instance) for instance in ec2.all_instances()],
        "Roles": {role.name: describe_role(role) for role in iam.roles.values()},
        "Groups": [{"Name": g.name, "ARN": g.arn, "Min": g.min_size, "Max": g.max_size, "Desired": g.desired_capacity, "Suspended": sorted(g._suspended_processes),
                    "Tags": {tag["Key"]: tag.get("Value", "") for tag in g.tags}, "Instances": [state.instance.id for state in g.instance_states],
                    "Held": [state.instance.id for state in g.instance_states if state.lifecycle_state == WAITING]}
                   for g in autoscaling_backends[ACCOUNT][REGION].autoscaling_groups.values()],
        "Balancers": [describe_balancer(elb, balancer) for balancer in elb.load_balancers.values()],
        "Secrets": {secret.name: secret.arn for secret in secretsmanager_backends[ACCOUNT][REGION].secrets.values()},
        "Repositories": list(ecr_backends[ACCOUNT][REGION].repositories),
        "Tunnels": tunnels(ec2), "BucketPolicies": bucket_policies(), "Tags": all_tags(ec2, elb),
        "Issuers": {provider.arn: provider.client_id_list for provider in iam.open_id_providers.values()},
        "Clusters": CLUSTERS, "Things": things(ec2, elb, iam)}
