"""CloudFormation's API."""

import re
import threading
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from botocore import xform_name
from botocore.exceptions import ClientError
from werkzeug.wrappers import Request, Response

# These register their types.
import balancers  # noqa: F401
import compute  # noqa: F401
import connect  # noqa: F401
import eks  # noqa: F401
import network  # noqa: F401
import roles  # noqa: F401
import services  # noqa: F401
from calls import Json, Refusal, client, pairs, xml
from changeset import changes_of
from stack import STACKS, Stack, living
from template import Template

# Pages are small, so that a caller that reads only the first is found out.
PAGE = 3
EVENT_PAGE = 20
ACTIONS: dict[str, Callable[["Form"], Json]] = {}
CHANGE_SETS: dict[str, list[Json] | None] = {}
lock = threading.Lock()


class Form(dict[str, str]):
    def members(self, name: str, field: str = "") -> dict[str, str]:
        pattern = re.compile(rf"{name}\.member\.\d+" + (rf"\.{field}" if field else ""))
        return {key.removesuffix(field): value for key, value in self.items() if pattern.fullmatch(key)}

    def mapping(self, name: str, key: str, value: str) -> dict[str, str]:
        return {found: self.get(member + value, "") for member, found in self.members(name, key).items()}

    def page(self, name: str, items: list[Json], size: int = PAGE) -> Json:
        # The token counts from the end, since new events come first.
        left = int(self.get("NextToken", len(items)))
        return {name: items[len(items) - left :][:size], "NextToken": left - size if left > size else None}

    def find(self) -> Stack | None:
        return next((s for s in STACKS if self["StackName"] == s.id or (self["StackName"] == s.name and s in living())), None)

    def stack(self) -> Stack:
        if stack := self.find():
            return stack
        raise Refusal(f"Stack with id {self['StackName']} does not exist")

    def body(self, old: Template | None) -> str:
        if old and self.get("UsePreviousTemplate") == "true":
            return old.body
        if "TemplateURL" in self:
            url = urlsplit(self["TemplateURL"])
            bucket, _, key = (re.sub(r"\.?s3\.[a-z0-9-]+\.amazonaws\.com$", "", url.netloc) + unquote(url.path)).lstrip("/").partition("/")
            return client("s3").get_object(Bucket=bucket, Key=key)["Body"].read().decode()
        if len(self["TemplateBody"].encode()) > 51200:
            raise Refusal("Value at 'templateBody' failed to satisfy constraint: Member must have length less than or equal to 51200")
        return self["TemplateBody"]

    def template(self, old: Template | None = None) -> Template:
        given, tags = self.mapping("Parameters", "ParameterKey", "ParameterValue"), self.mapping("Tags", "Key", "Value")
        if old:
            given |= {key: old.given[key] for key, keep in self.mapping("Parameters", "ParameterKey", "UsePreviousValue").items() if keep == "true"}
        template = Template(self.body(old), given, old.tags if old and not tags and "Tags" not in self else tags)
        granted = set(self.members("Capabilities").values())
        for resource in (r for r in template.resources.values() if r["Type"].startswith("AWS::IAM::")):
            needed = "CAPABILITY_NAMED_IAM" if {"RoleName", "InstanceProfileName"} & set(resource["Properties"]) else "CAPABILITY_IAM"
            if not granted & {needed, "CAPABILITY_NAMED_IAM"}:
                raise Refusal(f"Requires capabilities : [{needed}]", "InsufficientCapabilitiesException")
        return template


def action(function: Callable[[Form], Json]) -> Callable[[Form], Json]:
    ACTIONS[function.__name__] = function
    return function


def updatable(stack: Stack) -> Stack:
    if stack.status not in ("CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"):
        raise Refusal(f"Stack:{stack.id} is in {stack.status} state and can not be updated.")
    return stack


def new_stack(form: Form) -> Stack:
    if form.find():
        raise Refusal(f"Stack [{form['StackName']}] already exists", "AlreadyExistsException")
    if not re.fullmatch(r"[a-zA-Z][-a-zA-Z0-9]{0,127}", form["StackName"]):
        raise Refusal("Value at 'stackName' failed to satisfy constraint")
    return Stack(form["StackName"], form.template())


def summary(stack: Stack) -> Json:
    return {"StackId": stack.id, "StackName": stack.name, "StackStatus": stack.status, "StackStatusReason": stack.reason, "CreationTime": stack.created}


@action
def create_stack(form: Form) -> Json:
    stack = new_stack(form)
    on_failure = "DO_NOTHING" if form.get("DisableRollback") == "true" else form.get("OnFailure", "ROLLBACK")
    stack.begin("CREATE_IN_PROGRESS", form.get("ClientRequestToken"), lambda: stack.create(on_failure))
    return {"StackId": stack.id}


@action
def update_stack(form: Form) -> Json:
    stack = updatable(form.stack())
    template = form.template(stack.template)
    if template.equals(stack.template):
        raise Refusal("No updates are to be performed.")
    stack.begin("UPDATE_IN_PROGRESS", form.get("ClientRequestToken"), lambda: stack.update(template))
    return {"StackId": stack.id}


@action
def create_change_set(form: Form) -> Json:
    stack = updatable(form.stack())
    template = form.template(stack.template)
    CHANGE_SETS[form["ChangeSetName"]] = None if template.equals(stack.template) else changes_of(stack, template)
    return {"Id": form["ChangeSetName"], "StackId": stack.id}


@action
def describe_change_set(form: Form) -> Json:
    changes = CHANGE_SETS[form["ChangeSetName"]]
    if changes is None:
        return {"Status": "FAILED", "StatusReason": "The submitted information didn't contain changes. Submit different information to create a change set."}
    return {"Status": "CREATE_COMPLETE"} | form.page("Changes", changes)


@action
def delete_change_set(form: Form) -> Json:
    del CHANGE_SETS[form["ChangeSetName"]]
    return {}


@action
def continue_update_rollback(form: Form) -> Json:
    stack = form.stack()
    if stack.status != "UPDATE_ROLLBACK_FAILED":
        raise Refusal(f"RollbackUpdatedStack cannot be called from current stack status {stack.status}")
    stack.begin("UPDATE_ROLLBACK_IN_PROGRESS", form.get("ClientRequestToken"), stack.roll_back)
    return {}


@action
def delete_stack(form: Form) -> Json:
    stack = form.find()
    if stack is None or stack.status in ("DELETE_IN_PROGRESS", "DELETE_COMPLETE"):
        return {}
    if stack.status.endswith("_IN_PROGRESS"):
        raise Refusal(f"Stack [{stack.name}] cannot be deleted while in status {stack.status}")
    stack.begin("DELETE_IN_PROGRESS", form.get("ClientRequestToken"), lambda: stack.delete(list(form.members("RetainResources").values())))
    return {}


@action
def describe_stacks(form: Form) -> Json:
    return form.page("Stacks", [summary(s) | {
        "Outputs": s.outputs, "Tags": pairs(s.template.tags), "Description": s.template.document.get("Description"),
        "Parameters": [{"ParameterKey": key, "ParameterValue": value} for key, value in s.template.given.items()],
    } for s in ([form.stack()] if "StackName" in form else living())])


@action
def describe_stack_events(form: Form) -> Json:
    return form.page("StackEvents", form.stack().events[::-1], EVENT_PAGE)


@action
def get_template(form: Form) -> Json:
    return {"TemplateBody": form.stack().template.body}


def serve(request: Request) -> Response:
    form = Form(request.form.items())
    name = form["Action"]
    try:
        if xform_name(name) not in ACTIONS:
            raise Refusal(f"The test bed does not know {name}", "InvalidAction")
        with lock:
            return Response(xml({name + "Response": {name + "Result": ACTIONS[xform_name(name)](form)}}), content_type="text/xml")
    except (Refusal, ClientError) as error:
        fault = {"Type": "Sender", "Code": getattr(error, "code", "ValidationError"), "Message": str(error)}
        return Response(xml({"ErrorResponse": {"Error": fault}}), 400, content_type="text/xml")
