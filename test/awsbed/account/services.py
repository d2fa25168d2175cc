"""The resource types of buckets, queues and event rules."""

import functools
import json
from typing import Self

from calls import ACCOUNT, REGION, call, pairs, without
from resource_type import Resource

s3, sqs, events = (functools.partial(call, service) for service in ("s3", "sqs", "events"))


class Bucket(Resource, kind="S3::Bucket"):
    mutable = ("PublicAccessBlockConfiguration",)
    named_by = "BucketName"

    def create(self) -> None:
        s3("CreateBucket", Bucket=self.get("BucketName"), CreateBucketConfiguration={"LocationConstraint": REGION})
        self.id = self.get("BucketName")
        self.update(self)

    def update(self, old: Self) -> None:
        s3("PutPublicAccessBlock", Bucket=self.id, **without(self.properties, "BucketName"))
        s3("PutBucketTagging", Bucket=self.id, Tagging={"TagSet": pairs(self.tags)})

    def delete(self) -> None:
        s3("DeleteBucket", Bucket=self.id)


class BucketPolicy(Resource, kind="S3::BucketPolicy"):
    mutable = ("PolicyDocument",)

    def create(self) -> None:
        self.id = self.get("Bucket")
        self.update(self)

    def update(self, old: Self) -> None:
        s3("PutBucketPolicy", Bucket=self.id, Policy=self.get("PolicyDocument"))

    def delete(self) -> None:
        s3("DeleteBucketPolicy", Bucket=self.id)


class Queue(Resource, kind="SQS::Queue"):
    named_by = "QueueName"

    def create(self) -> None:
        settings = {key: json.dumps(value) for key, value in without(self.properties, "QueueName").items()}
        self.id = sqs("CreateQueue", QueueName=self.get("QueueName"), Attributes=settings, tags=self.tags)["QueueUrl"]
        self.attributes = {"Arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{self.get('QueueName')}"}

    def delete(self) -> None:
        sqs("DeleteQueue", QueueUrl=self.id)


class QueuePolicy(Resource, kind="SQS::QueueInlinePolicy"):
    def create(self) -> None:
        self.id = self.get("Queue")
        sqs("SetQueueAttributes", QueueUrl=self.id, Attributes={"Policy": json.dumps(self.get("PolicyDocument"))})

    def delete(self) -> None:
        sqs("SetQueueAttributes", QueueUrl=self.id, Attributes={"Policy": ""})


class Rule(Resource, kind="Events::Rule"):
    mutable = ("EventPattern", "Targets")
    named_by = "Name"

    def create(self) -> None:
        self.id = self.get("Name")
        self.update(self)

    def update(self, old: Self) -> None:
        events("PutRule", **without(self.properties, "Targets"))
        events("PutTargets", Rule=self.id, Targets=self.get("Targets"))

    def delete(self) -> None:
        events("RemoveTargets", Rule=self.id, Ids=[target["Id"] for target in self.get("Targets")])
        events("DeleteRule", Name=self.id)
