"""Mends moto's S3."""

from moto.s3.models import FakeKey


def mend() -> None:
    # To list versions, moto copies the content of every object in the bucket to a file, and never frees one.
    FakeKey.__deepcopy__ = lambda key, _memo: key
