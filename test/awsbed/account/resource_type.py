"""What all of CloudFormation's resource types have in common."""

import secrets
from typing import Any, ClassVar, Self

from calls import Json, Refusal, ec2, pairs, without

TYPES: dict[str, type["Resource"]] = {}


class Resource:
    """One state of one resource. An update makes another, so that it can be taken back."""

    type: ClassVar[str]
    # A change to any other property replaces the resource.
    mutable: ClassVar[tuple[str, ...]] = ()
    # The property that names it, if one does. A named resource cannot be replaced.
    named_by: ClassVar[str] = ""

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.type = "AWS::" + kind
            TYPES[cls.type] = cls

    def __init__(self, stack_id: str, logical: str, properties: Json, stack_tags: dict[str, str]) -> None:
        self.stack_id, self.stack = stack_id, stack_id.split("/")[1]
        self.logical, self.given, self.stack_tags = logical, properties, stack_tags
        self.properties = without(properties, "Tags")
        self.tags = stack_tags | {tag["Key"]: str(tag["Value"]) for tag in properties.get("Tags", [])}
        self.id = ""
        self.attributes: Json = {}
        self.definition: Json = {}

    def create(self) -> None:
        raise NotImplementedError

    def update(self, old: Self) -> None:
        """Changes the mutable properties."""

    def delete(self) -> None:
        raise NotImplementedError

    def snapshot(self) -> None:
        raise Refusal(f"{self.type} has no snapshots")

    def changed(self, old: Self) -> list[str]:
        return sorted(key for key in {*self.given, *old.given} if self.given.get(key) != old.given.get(key))

    def replaces(self, old: Self) -> bool:
        return any(key != "Tags" and key not in self.mutable for key in self.changed(old))

    def name(self, most: int = 255) -> str:
        return self.properties.get(self.named_by) or f"{self.stack}-{self.logical}"[: most - 13] + "-" + secrets.token_hex(6)

    def own_tags(self) -> dict[str, str]:
        return self.tags | {"aws:cloudformation:stack-name": self.stack, "aws:cloudformation:stack-id": self.stack_id, "aws:cloudformation:logical-id": self.logical}

    def get(self, key: str, default: Any = None) -> Any:
        return self.properties.get(key, default)


class Tagged(Resource):
    """A resource of EC2 that has tags."""

    def made(self, identifier: str, **attributes: Any) -> None:
        self.id, self.attributes = identifier, attributes
        ec2("CreateTags", Resources=[self.id], Tags=pairs(self.own_tags()))

    def update(self, old: Self) -> None:
        if gone := [{"Key": key} for key in old.tags if key not in self.tags]:
            ec2("DeleteTags", Resources=[self.id], Tags=gone)
        if self.tags != old.tags:
            ec2("CreateTags", Resources=[self.id], Tags=pairs(self.own_tags()))
