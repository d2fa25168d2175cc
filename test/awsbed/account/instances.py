"""Mends moto's instances: launch templates, profiles, addresses, interfaces and volumes."""

import base64
import copy
import itertools
import os
from collections.abc import Callable
from typing import Any

from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import nat_gateways
from moto.ec2.models.elastic_block_store import EBSBackend
from moto.ec2.models.elastic_ip_addresses import ElasticAddress
from moto.ec2.models.elastic_network_interfaces import NetworkInterface, NetworkInterfaceBackend
from moto.ec2.models.instances import Instance, InstanceBackend
from moto.ec2.utils import convert_tag_spec, parse_user_data
from moto.iam.models import iam_backends

from calls import ACCOUNT, REGION, Json

ELASTIC = itertools.count(1)


def around(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    inner = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(inner, *args, **kwargs))


def tags_of(thing: Any) -> dict[str, str]:
    return {tag["key"]: tag["value"] for tag in thing.get_tags()}


def free_address(backend: Any, subnet: Any, wanted: str | None) -> str:
    """AWS keeps the first four of a subnet. It gives out any other, so a fixed one must be taken early."""
    taken = {nic.private_ip_address for nic in backend.enis.values() if nic.subnet.vpc_id == subnet.vpc_id}
    usable = [str(address) for address in subnet.cidr.hosts()][3:]
    if wanted and (wanted in taken or wanted not in usable):
        raise EC2ClientError("InvalidIPAddress.InUse", f"The address {wanted} is in use, reserved, or not in {subnet.cidr}.")
    start = usable.index(subnet.last_given) + 1 if hasattr(subnet, "last_given") else len(usable) // 2
    address = wanted or next((a for a in usable[start:] + usable[:start] if a not in taken), None)
    if address is None:
        raise EC2ClientError("InsufficientFreeAddressesInSubnet", f"There are not enough free addresses in subnet '{subnet.id}'")
    if not wanted:
        subnet.last_given = address
    return address


def create_interface(inner: Callable[..., Any], backend: Any, subnet: Any, private_ip_address: str | None, *args: Any, **kwargs: Any) -> Any:
    # For an endpoint, moto passes the subnet's id and an address from nowhere.
    if isinstance(subnet, str):
        subnet, private_ip_address = backend.get_subnet(subnet), None
    return inner(backend, subnet, free_address(backend, subnet, private_ip_address or None), *args, **kwargs)


def primary_interface(backend: Any, data: Json, options: Json) -> Any:
    wanted = (options.get("nics") or data.get("NetworkInterfaces") or [{}])[0]
    if "NetworkInterfaceId" in wanted:
        nic = backend.get_network_interface(wanted["NetworkInterfaceId"])
        if nic.instance:
            raise EC2ClientError("InvalidNetworkInterface.InUse", f"Interface: [{nic.id}] in use.")
        if options.get("security_group_ids") or data.get("SecurityGroupIds") or options.get("subnet_id"):
            raise EC2ClientError("InvalidParameterCombination", "Network interfaces and an instance-level subnet or security groups may not be specified on the same request")
        # An interface inherits this from its subnet.
        nic.public_ip_auto_assign = nic.subnet.map_public_ip_on_launch is True
        nic.start()
        return nic
    subnet = backend.get_subnet(options.get("subnet_id") or wanted.get("SubnetId"))
    groups = wanted.get("Groups") or options.get("security_group_ids") or data.get("SecurityGroupIds") or []
    for group in groups:
        if not backend.get_security_group_from_id(group):
            raise EC2ClientError("InvalidGroup.NotFound", f"The security group '{group}' does not exist")
    return backend.create_network_interface(subnet, options.get("private_ip") or wanted.get("PrivateIpAddress"), group_ids=groups, delete_on_termination=True,
                                            public_ip_auto_assign=wanted.get("AssociatePublicIpAddress", subnet.map_public_ip_on_launch) is True)


def run_instances(inner: Callable[..., Any], backend: Any, image: str | None, count: int, user_data: Any, _groups: list[str], **options: Any) -> Any:
    if count != 1:
        raise EC2ClientError("Unsupported", "The test bed runs one instance a call")
    data = backend._get_template_from_args(options["launch_template"]).data if options.get("launch_template") else {}
    image, user_data = image or data.get("ImageId"), user_data or data.get("UserData")
    backend.describe_images(ami_ids=[image])
    if isinstance(user_data, str):
        user_data = parse_user_data(user_data)
    if user_data and len(base64.b64decode(user_data.as_bytes())) > 16384:
        raise EC2ClientError("InvalidParameterValue", "User data is limited to 16384 bytes")
    named = options.get("iam_instance_profile_name") or options.get("iam_instance_profile_arn")
    profile = (named or next(iter(data.get("IamInstanceProfile", {}).values()), "")).rsplit("/", 1)[-1]
    if profile and profile not in iam_backends[ACCOUNT]["aws"].instance_profiles:
        raise EC2ClientError("InvalidParameterValue", f"Value ({profile}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name")
    nic = primary_interface(backend, data, options)
    nic.subnet.del_subnet_ip(nic.private_ip_address)
    if options.get("is_instance_type_default"):
        options["instance_type"] = data.get("InstanceType", "m1.small")
    tags = convert_tag_spec(data.get("TagSpecifications", []))
    options |= {
        # The type is not checked against moto's list of offerings, which is slow and behind.
        "is_instance_type_default": True, "region_name": REGION, "placement": None, "subnet_id": nic.subnet.id, "private_ip": nic.private_ip_address,
        "nics": [{"DeviceIndex": 0, "NetworkInterfaceId": nic.id}], "security_group_ids": list(nic.group_set),
        "metadata_options": options.get("metadata_options") or copy.copy(data.get("MetadataOptions", {})),
        "instance_market_options": options.get("instance_market_options") or data.get("InstanceMarketOptions"),
        "tags": {kind: tags.get(kind, {}) | options.get("tags", {}).get(kind, {}) for kind in ("instance", "volume")}}
    if mappings := options.get("block_device_mappings") or data.get("BlockDeviceMappings"):
        options["block_device_mappings"] = [mapping | {"Ebs": {"DeleteOnTermination": True} | mapping["Ebs"]} for mapping in mappings]
    is_public = nic.public_ip_auto_assign
    reservation = inner(backend, image, 1, user_data, [], **options)
    nic.public_ip_auto_assign = is_public
    instance = reservation.instances[0]
    instance.profile_name, instance.reboots, instance.born_with = profile, 0, {device.volume_id for device in instance.block_device_mapping.values()}
    if profile and not named:
        backend.associate_iam_instance_profile(instance.id, iam_instance_profile_name=profile)
    return reservation


def terminate(inner: Callable[..., Any], instance: Any) -> Any:
    if instance.state == "terminated":
        return copy.copy(instance._state)
    previous = inner(instance)
    for index, nic in instance.nics.items():
        instance.nics[index] = copy.copy(nic)
        nic.instance, nic.attachment_id, nic.status = None, None, "available"
    return previous


def power(inner: Callable[..., Any], instance: Any) -> Any:
    if instance.state == "terminated":
        raise EC2ClientError("IncorrectInstanceState", f"The instance '{instance.id}' is not in a state from which it can be started or stopped.")
    return inner(instance)


def reboot(inner: Callable[..., Any], instance: Any) -> None:
    instance.reboots += 1
    power(inner, instance)


def attach_volume(inner: Callable[..., Any], backend: Any, volume_id: str, instance_id: str, *args: Any, **kwargs: Any) -> Any:
    volume = backend.get_volume(volume_id)
    if volume.attachment:
        raise EC2ClientError("VolumeInUse", f"{volume_id} is already attached to an instance")
    if volume.zone.name != backend.get_instance(instance_id)._placement.zone:
        raise EC2ClientError("InvalidVolume.ZoneMismatch", f"The volume '{volume_id}' is not in the same availability zone as instance '{instance_id}'")
    return inner(backend, volume_id, instance_id, *args, **kwargs)


def assign_public_address(nic: Any) -> None:
    """moto's would be somebody's real address. The private one leads to the instance."""
    if nic.public_ip_auto_assign:
        nic.public_ip = nic.private_ip_address


def allocate_address(inner: Callable[..., Any], address: Any, *args: Any, **kwargs: Any) -> None:
    inner(address, *args, **kwargs)
    address.public_ip = os.environ["BED_ELASTIC_PREFIX"] + str(next(ELASTIC))


def mend() -> None:
    nat_gateways.random_private_ip = lambda: None
    NetworkInterface.check_auto_public_ip = assign_public_address
    around(ElasticAddress, "__init__", allocate_address)
    around(NetworkInterfaceBackend, "create_network_interface", create_interface)
    around(InstanceBackend, "run_instances", run_instances)
    around(Instance, "terminate", terminate)
    around(Instance, "start", power)
    around(Instance, "stop", power)
    around(Instance, "reboot", reboot)
    around(EBSBackend, "attach_volume", attach_volume)
