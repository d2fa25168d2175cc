"""A stack's life. moto's own skips resources, ignores most updates and never rolls back."""

import datetime
import threading
import traceback
import uuid
from collections.abc import Callable

from botocore.exceptions import ClientError

from calls import ACCOUNT, REGION, Json, Refusal
from resource_type import TYPES, Resource
from template import Scope, Template

STACKS: list["Stack"] = []


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def living() -> list["Stack"]:
    return [stack for stack in STACKS if stack.status != "DELETE_COMPLETE"]


def reason_of(error: Exception) -> str:
    if not isinstance(error, (Refusal, ClientError)):
        traceback.print_exception(error)
    return f'Resource handler returned message: "{error}"'


class Stack:
    def __init__(self, name: str, template: Template) -> None:
        self.name, self.template = name, template
        self.id = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{name}/{uuid.uuid4()}"
        self.created, self.token = now(), None
        self.resources: dict[str, Resource] = {}
        self.outputs: list[Json] = []
        self.imported: set[str] = set()
        self.events: list[Json] = []
        self.undo: list[Callable[[], bool]] = []
        self.before = template
        self.status, self.reason = "CREATE_IN_PROGRESS", None
        STACKS.append(self)

    def tell(self, status: str, resource: Resource | None = None, reason: str | None = None) -> None:
        logical, physical, kind = (resource.logical, resource.id, resource.type) if resource else (self.name, self.id, "AWS::CloudFormation::Stack")
        self.events.append({
            "StackId": self.id, "StackName": self.name, "EventId": str(uuid.uuid4()), "Timestamp": now(), "ClientRequestToken": self.token,
            "LogicalResourceId": logical, "PhysicalResourceId": physical, "ResourceType": kind, "ResourceStatus": status, "ResourceStatusReason": reason})
        if resource is None:
            self.status, self.reason = status, reason

    def begin(self, status: str, token: str | None, work: Callable[[], None]) -> None:
        self.token = token
        self.tell(status, reason="User Initiated")
        threading.Thread(target=work, daemon=True).start()

    def attempt(self, verb: str, resource: Resource, work: Callable[[], None]) -> bool:
        self.tell(verb + "_IN_PROGRESS", resource)
        try:
            work()
        except Exception as error:
            self.tell(verb + "_FAILED", resource, reason_of(error))
            return False
        self.tell(verb + "_COMPLETE", resource)
        return True

    def scope(self, template: Template) -> Scope:
        exports = {o["ExportName"]: o["OutputValue"] for stack in living() for o in stack.outputs if o["ExportName"]}
        return Scope(template, self.name, self.id, self.resources, exports)

    def wanted(self, logical: str, template: Template, properties: Json) -> Resource:
        resource = TYPES[template.resources[logical]["Type"]](self.id, logical, properties, template.tags)
        resource.definition = template.resources[logical]
        return resource

    def create(self, on_failure: str) -> None:
        if self.converge(self.template, []):
            self.tell("CREATE_COMPLETE")
        elif on_failure == "DO_NOTHING":
            self.tell("CREATE_FAILED")
        elif on_failure == "DELETE":
            self.tell("DELETE_IN_PROGRESS")
            self.delete([])
        else:
            self.tell("ROLLBACK_IN_PROGRESS", reason="Some resources failed to create. Rollback requested by user.")
            self.tell("ROLLBACK_COMPLETE" if self.clear([], creating=True) else "ROLLBACK_FAILED")

    def update(self, template: Template) -> None:
        self.before, self.template, self.undo = self.template, template, []
        replaced: list[Resource] = []
        if not self.converge(template, replaced):
            self.tell("UPDATE_ROLLBACK_IN_PROGRESS", reason="Some resources failed to update.")
            self.roll_back()
            return
        self.tell("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
        old = {r.logical: (r, "UpdateReplacePolicy") for r in replaced}
        old |= {name: (r, "DeletionPolicy") for name, r in self.resources.items() if name not in template.resources}
        self.resources = {name: self.resources[name] for name in template.order}
        # What cannot be deleted now is left behind, and the update still succeeds.
        for resource, policy in (old[name] for name in reversed(self.before.order) if name in old):
            self.remove(resource, resource.definition.get(policy))
        self.tell("UPDATE_COMPLETE")

    def roll_back(self) -> None:
        self.template = self.before
        while self.undo:
            if not self.undo[-1]():
                self.tell("UPDATE_ROLLBACK_FAILED")
                return
            self.undo.pop()
        self.tell("UPDATE_ROLLBACK_COMPLETE")

    def converge(self, template: Template, replaced: list[Resource]) -> bool:
        scope = self.scope(template)
        for logical in template.order:
            try:
                new = self.wanted(logical, template, scope.resolve(template.resources[logical].get("Properties", {})))
            except Exception as error:
                self.tell("CREATE_FAILED", self.wanted(logical, template, {}), reason_of(error))
                return False
            if not self.put(new, self.resources.get(logical), replaced):
                return False
        try:
            outputs = [{"OutputKey": key, "OutputValue": str(o["Value"]), "ExportName": o.get("Export", {}).get("Name")}
                       for key, o in scope.resolve(template.document.get("Outputs", {})).items()]
            self.keep_exports(outputs)
        except Exception as error:
            self.tell(self.status, reason=str(error))
            return False
        self.outputs, self.imported = outputs, scope.imported
        return True

    def keep_exports(self, outputs: list[Json]) -> None:
        for name in (o["ExportName"] for o in self.outputs if o not in outputs):
            if users := [stack.name for stack in living() if name in stack.imported]:
                raise Refusal(f"Export {name} cannot be changed or deleted as it is in use by {users[0]}")

    def put(self, new: Resource, old: Resource | None, replaced: list[Resource]) -> bool:
        if old is None or new.replaces(old):
            if not self.attempt("UPDATE" if old else "CREATE", new, lambda: self.make(new, old)):
                if new.id:
                    self.remove(new, "Delete")
                return False
            self.undo.append(lambda: self.unmake(new, old))
            replaced += [old] if old else []
        else:
            new.id, new.attributes = old.id, dict(old.attributes)
            if new.changed(old) or new.tags != old.tags:
                self.undo.append(lambda: self.restore(old, new))
                if not self.attempt("UPDATE", new, lambda: new.update(old)):
                    return False
        self.resources[new.logical] = new
        return True

    @staticmethod
    def make(new: Resource, old: Resource | None) -> None:
        if old and (name := new.get(new.named_by)) and name == old.get(old.named_by):
            raise Refusal(f"CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename {name} and update the stack again.")
        new.create()

    def unmake(self, new: Resource, old: Resource | None) -> bool:
        self.remove(new, "Delete")
        if old:
            self.resources[old.logical] = old
        else:
            del self.resources[new.logical]
        return True

    def restore(self, old: Resource, new: Resource) -> bool:
        self.resources[old.logical] = old
        return self.attempt("UPDATE", old, lambda: old.update(new))

    def remove(self, resource: Resource, policy: str | None) -> bool:
        if policy in ("Retain", "RetainExceptOnCreate"):
            self.tell("DELETE_SKIPPED", resource)
            return True

        def work() -> None:
            try:
                if policy == "Snapshot":
                    resource.snapshot()
                resource.delete()
            except ClientError as error:
                if not any(gone in error.response["Error"]["Code"] for gone in ("NotFound", "NoSuchEntity")):
                    raise

        return self.attempt("DELETE", resource, work)

    def clear(self, retained: list[str], creating: bool = False) -> bool:
        for logical in reversed(list(self.resources)):
            resource = self.resources[logical]
            policy = "Retain" if logical in retained else resource.definition.get("DeletionPolicy")
            is_needed = any(logical in self.template.needs.get(other, []) for other in self.resources)
            if not is_needed and self.remove(resource, None if creating and policy == "RetainExceptOnCreate" else policy):
                del self.resources[logical]
        return not self.resources

    def delete(self, retained: list[str]) -> None:
        try:
            self.keep_exports([])
        except Refusal as error:
            self.tell("UPDATE_COMPLETE", reason=str(error))
            return
        if self.clear(retained):
            self.tell("DELETE_COMPLETE")
        else:
            self.tell("DELETE_FAILED", reason=f"The following resource(s) failed to delete: [{', '.join(self.resources)}].")
