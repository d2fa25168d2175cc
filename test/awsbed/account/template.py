"""Templates and their functions."""

import base64
import graphlib
import ipaddress
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from calls import ACCOUNT, REGION, Json, Refusal, call
from resource_type import TYPES, Resource

NO_VALUE = object()
VARIABLE = re.compile(r"\$\{([^}]+)\}")
DYNAMIC = re.compile(r"\{\{resolve:ssm:([^}]+)\}\}")


def references(value: Any) -> Iterator[str]:
    match value:
        case {"Ref": str(name)} | {"Fn::GetAtt": [name, _] | str(name)}:
            yield name.split(".")[0]
        case {"Fn::Sub": str(text)}:
            yield from references({"Fn::Sub": [text, {}]})
        case {"Fn::Sub": [text, own]}:
            yield from (name.split(".")[0] for name in VARIABLE.findall(text) if name[0] != "!" and name not in own)
            yield from references(own)
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from references(item)


def public_parameter(name: str) -> str:
    return call("ssm", "GetParameter", Name=name)["Parameter"]["Value"]


class Template:
    """A template with its parameters, checked as CloudFormation checks it before it starts."""

    def __init__(self, body: str, given: dict[str, str], tags: dict[str, str]) -> None:
        self.body, self.tags = body, tags
        self.document: Json = json.loads(body) if body.lstrip().startswith("{") else yaml.safe_load(body)
        self.resources: Json = self.document.get("Resources") or {}
        declared = self.document.get("Parameters", {})
        self.given = {name: given.get(name, about.get("Default")) for name, about in declared.items()}
        if missing := [name for name, value in self.given.items() if value is None]:
            raise Refusal(f"Parameters: {missing} must have values")
        if extra := sorted(set(given) - set(declared)):
            raise Refusal(f"Parameters: {extra} do not exist in the template")
        self.parameters = {name: self.typed(declared[name]["Type"], str(value)) for name, value in self.given.items()}
        if not self.resources:
            raise Refusal("Template format error: At least one Resources member must be defined.")
        if unknown := sorted({r["Type"] for r in self.resources.values()} - set(TYPES)):
            raise Refusal(f"Template format error: Unrecognized resource types: {unknown} (the test bed skips none)")
        if unknown := [key for key in ("Conditions", "Mappings", "Transform") if key in self.document]:
            raise Refusal(f"The test bed does not know {unknown}")
        self.needs = {name: self.needs_of(r) for name, r in self.resources.items()}
        self.needs_of(self.document.get("Outputs", {}))
        try:
            self.order = list(graphlib.TopologicalSorter(self.needs).static_order())
        except graphlib.CycleError as error:
            raise Refusal(f"Circular dependency between resources: {error.args[1]}") from error

    @staticmethod
    def typed(kind: str, value: str) -> Any:
        if kind.startswith("AWS::SSM::Parameter::Value"):
            return public_parameter(value)
        return value.split(",") if "List" in kind else value

    def needs_of(self, part: Json) -> list[str]:
        after = part.get("DependsOn", [])
        names = {*references(part), *([after] if isinstance(after, str) else after)}
        needs = sorted(name for name in names - set(self.parameters) if not name.startswith("AWS::"))
        if unknown := [name for name in needs if name not in self.resources]:
            raise Refusal(f"Template format error: Unresolved resource dependencies {unknown} in the Resources block of the template")
        return needs

    def equals(self, other: "Template") -> bool:
        """A change to the description alone is none."""
        mine, theirs = ([t.resources, t.document.get("Outputs"), t.parameters, t.tags] for t in (self, other))
        return mine == theirs


class Scope:
    """What the functions of one stack's template can see."""

    def __init__(self, template: Template, name: str, stack_id: str, resources: dict[str, Resource], exports: dict[str, str]) -> None:
        self.resources, self.exports = resources, exports
        self.imported: set[str] = set()
        self.values = template.parameters | {
            "AWS::AccountId": ACCOUNT, "AWS::Region": REGION, "AWS::Partition": "aws", "AWS::URLSuffix": "amazonaws.com",
            "AWS::StackName": name, "AWS::StackId": stack_id, "AWS::NoValue": NO_VALUE}

    def resolve(self, value: Any) -> Any:
        match value:
            case str():
                return DYNAMIC.sub(lambda found: public_parameter(found[1]), value)
            case list():
                return [item for item in map(self.resolve, value) if item is not NO_VALUE]
            case dict():
                inner = {key: self.resolve(item) for key, item in value.items()}
                if len(inner) == 1 and any(key == "Ref" or key.startswith("Fn::") for key in inner):
                    return self.function(inner)
                return {key: item for key, item in inner.items() if item is not NO_VALUE}
        return value

    def look_up(self, path: str) -> Any:
        name, _, attribute = path.partition(".")
        if not attribute:
            return self.values[name] if name in self.values else self.resources[name].id
        if attribute not in self.resources[name].attributes:
            raise Refusal(f"Requested attribute {attribute} does not exist in schema for {self.resources[name].type}")
        return self.resources[name].attributes[attribute]

    def function(self, use: Json) -> Any:
        match use:
            case {"Ref": path} | {"Fn::GetAtt": str(path)}:
                return self.look_up(path)
            case {"Fn::GetAtt": path}:
                return self.look_up(".".join(path))
            case {"Fn::Sub": str(text)}:
                return self.function({"Fn::Sub": [text, {}]})
            case {"Fn::Sub": [text, own]}:
                return VARIABLE.sub(lambda v: "${" + v[1][1:] + "}" if v[1][0] == "!" else str(own[v[1]] if v[1] in own else self.look_up(v[1])), text)
            case {"Fn::Join": [separator, parts]}:
                return separator.join(map(str, parts))
            case {"Fn::Split": [separator, text]}:
                return text.split(separator)
            case {"Fn::Select": [index, items]}:
                return items[int(index)]
            case {"Fn::Base64": text}:
                return base64.b64encode(text.encode()).decode()
            case {"Fn::GetAZs": _}:
                return [REGION + letter for letter in "abc"]
            case {"Fn::Cidr": [block, count, bits]}:
                return [str(part) for part in itertools.islice(ipaddress.ip_network(block).subnets(new_prefix=32 - int(bits)), int(count))]
            case {"Fn::ImportValue": name}:
                if name not in self.exports:
                    raise Refusal(f"No export named {name} found")
                self.imported.add(name)
                return self.exports[name]
        raise Refusal(f"The test bed does not know {next(iter(use))}")
