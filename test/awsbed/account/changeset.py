"""Change sets."""

import copy
import uuid

from calls import ACCOUNT, REGION, Json
from stack import Stack
from template import Template


class Unknown(dict[str, str]):
    """The attributes of a resource that is yet to be made."""

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: str) -> str:
        return "{{changeSet:KNOWN_AFTER_APPLY}}"


def foresee(stack: Stack, template: Template) -> list[Json]:
    scope = stack.scope(template)
    scope.resources = dict(stack.resources)
    changes = [{"Action": "Remove", "LogicalResourceId": name, "PhysicalResourceId": r.id, "ResourceType": r.type}
               for name, r in stack.resources.items() if name not in template.resources]
    for logical in template.order:
        old, new = stack.resources.get(logical), stack.wanted(logical, template, scope.resolve(template.resources[logical].get("Properties", {})))
        change = {"Action": "Add", "LogicalResourceId": logical, "ResourceType": new.type}
        if old is None or new.replaces(old):
            new.id, new.attributes = Unknown()["Ref"], Unknown()
            scope.resources[logical] = new
        elif "LaunchTemplateData" in new.changed(old):
            scope.resources[logical] = copy.copy(old)
            scope.resources[logical].attributes = old.attributes | {"LatestVersionNumber": "0"}
        if old is None:
            changes.append(change)
        elif names := new.changed(old) or ["Tags"] * (new.tags != old.tags):
            details = [{"Evaluation": "Static", "Target": {"Attribute": "Tags" if name == "Tags" else "Properties", "Name": name,
                        "RequiresRecreation": "Never" if name in ("Tags", *new.mutable) else "Always"}} for name in names]
            changes.append(change | {"Action": "Modify", "PhysicalResourceId": old.id, "Replacement": str(new.replaces(old)), "Details": details})
    return [{"Type": "Resource", "ResourceChange": change} for change in changes]


class ChangeSet:
    def __init__(self, name: str, stack: Stack, template: Template, on_failure: str) -> None:
        self.name, self.stack, self.template, self.on_failure = name, stack, template, on_failure
        self.id = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:changeSet/{name}/{uuid.uuid4()}"
        self.is_empty = stack.status != "REVIEW_IN_PROGRESS" and template.equals(stack.template)
        self.changes = foresee(stack, template)

    def describe(self) -> Json:
        about = {"ChangeSetName": self.name, "ChangeSetId": self.id, "StackId": self.stack.id, "StackName": self.stack.name, "Changes": self.changes}
        if self.is_empty:
            return about | {"Status": "FAILED", "ExecutionStatus": "UNAVAILABLE",
                            "StatusReason": "The submitted information didn't contain changes. Submit different information to create a change set."}
        return about | {"Status": "CREATE_COMPLETE", "ExecutionStatus": "AVAILABLE"}
