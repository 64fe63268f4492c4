"""An export's place in one of the operator's own buckets."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from mimetypes import guess_type
from pathlib import Path
from typing import NamedTuple

from boto3.exceptions import S3UploadFailedError
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from trotline.authoring.errors import TrotlineError
from trotline.aws.stack import explained, session_in
from trotline.engine.storage.store import StoreError

_LACKS = "trotline-lacks"


class Earlier(NamedTuple):
    written: datetime
    lacks: str
    """The mark that it was uploaded with."""


class S3Object:
    def __init__(self, url: str) -> None:
        """Name an object, after checking that there are credentials and that its bucket exists."""
        self.url = url
        self._bucket, _, self._key = url.partition("://")[2].partition("/")
        self.name = self._key.rpartition("/")[2]
        if not self._bucket or self.name in ("", ".", ".."):
            raise TrotlineError(f"{url} names no file; give a bucket and a key, as in s3://bucket/books.parquet")
        with explained():
            self._s3 = session_in().client("s3")
        with self._explained():
            try:
                self._s3.head_bucket(Bucket=self._bucket)
            except ParamValidationError:
                raise TrotlineError(f"{self._bucket} is not a bucket's name") from None
            except ClientError as error:  # a refusal says nothing, since writing takes another permission
                if _is_absent(error):
                    raise TrotlineError(f"there is no bucket named {self._bucket}") from None

    def earlier(self) -> Earlier | None:
        """Return what is known of the object that is there now, or None if there is none."""
        with self._explained():
            try:
                head = self._s3.head_object(Bucket=self._bucket, Key=self._key)
            except ClientError as error:
                if _is_absent(error):
                    return None
                raise
        return Earlier(head["LastModified"], head["Metadata"].get(_LACKS, ""))

    def keep_as(self, name: str) -> str:
        """Copy the object to another name beside it, and return the copy's URL."""
        key = self._key.removesuffix(self.name) + name
        with self._explained():
            self._s3.copy({"Bucket": self._bucket, "Key": self._key}, self._bucket, key)
        return f"s3://{self._bucket}/{key}"

    def upload(self, file: Path, lacks: str = "") -> None:
        """Replace the object. S3 shows the new one only once it is whole."""
        kind, packing = guess_type(self.name)
        more = {"ContentType": "application/gzip" if packing else kind or "application/octet-stream"}
        with self._explained():
            self._s3.upload_file(
                str(file), self._bucket, self._key, more | ({"Metadata": {_LACKS: lacks}} if lacks else {})
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with explained():
            try:
                yield
            except NoCredentialsError:
                raise
            except (S3UploadFailedError, BotoCoreError, ClientError) as error:
                raise StoreError(f"{self.url} cannot be written: {error}") from None


def _is_absent(error: ClientError) -> bool:
    return error.response["ResponseMetadata"]["HTTPStatusCode"] == 404
