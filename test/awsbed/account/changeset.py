"""What an update would do, as a change set says it."""

from calls import Json
from stack import Stack
from template import Template

LATER = "known after the update"


class Attributes(dict[str, str]):
    """Those of a resource that is not made yet."""

    def __contains__(self, _: object) -> bool:
        return True

    def __missing__(self, _: str) -> str:
        return LATER


def changes_of(stack: Stack, template: Template) -> list[Json]:
    scope = stack.scope(template)
    scope.resources = dict(stack.resources)
    changes = [{"Action": "Remove", "LogicalResourceId": name, "ResourceType": old.type} for name, old in stack.resources.items() if name not in template.resources]
    for logical in template.order:
        old, new = stack.resources.get(logical), stack.wanted(logical, template, scope.resolve(template.resources[logical].get("Properties", {})))
        change: Json = {"Action": "Modify" if old else "Add", "LogicalResourceId": logical, "ResourceType": new.type}
        if old and not new.changed(old) and new.tags == old.tags:
            continue
        causes = [key for key in new.changed(old) if key != "Tags" and key not in new.mutable] if old else []
        if old:
            is_certain = any(LATER not in str(new.get(key)) for key in causes)
            change["Replacement"] = "True" if is_certain else "Conditional" if causes else "False"
            change["Details"] = [{"Target": {"Attribute": "Properties", "Name": key, "RequiresRecreation": "Always" if key in causes else "Never"}} for key in new.changed(old)]
        if causes or not old:
            new.id, new.attributes, scope.resources[logical] = LATER, Attributes(), new
        changes.append(change)
    return [{"Type": "Resource", "ResourceChange": change} for change in changes]
