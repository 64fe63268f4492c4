"""The engine's `Browser` on a stack: calls to the browser function, and the parcels that go there and back."""

import json
import math
import random
import time
from base64 import b64decode, b64encode
from functools import cache, cached_property
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import msgspec
from botocore.exceptions import BotoCoreError, ClientError

from trotline.aws import clients, meter
from trotline.engine.model.jobs import Defer
from trotline.engine.storage.table import compress, decompress

if TYPE_CHECKING:
    from trotline.engine.model.render import Rendered, RenderRequest, Screenshots

Parcel = dict[str, Any]

_MOST_INLINE = 4 * 1024 * 1024  # an invocation and its reply each take 6 MB, and base64 adds a third
_BEYOND_LIMIT = 14
_THROTTLED_TRIES = 4
_NO_FUNCTION = (
    "this stack has no browser function: set `browser = True` in a spider, or trotline:browser in cdk.json, and deploy"
)


class Parcels:
    """Packs a value as JSON or, if it is too large for that, as the name of an S3 object that expires in a day."""

    def __init__(self, bucket: str) -> None:
        self._bucket = bucket

    @cached_property
    def _s3(self) -> Any:
        return clients.client("s3")

    def wrap(self, value: object) -> Parcel:
        content = compress(msgspec.msgpack.encode(value))
        if len(content) <= _MOST_INLINE:
            return {"content": b64encode(content).decode()}
        key = f"handover/{token_hex(16)}"
        self._s3.put_object(Bucket=self._bucket, Key=key, Body=content)
        return {"key": key}

    def unwrap(self, parcel: Parcel, kind: Any) -> Any:
        if "key" in parcel:
            content = self._s3.get_object(Bucket=self._bucket, Key=parcel["key"])["Body"].read()
        else:
            content = b64decode(parcel["content"])
        return msgspec.msgpack.decode(decompress(content), type=kind)


class BrowserFunction:
    def __init__(self, name: str | None, bucket: str) -> None:
        self._name = name
        self._parcels = Parcels(bucket)

    def missing(self) -> str | None:
        return None if self._name else _NO_FUNCTION

    def render(self, render_request: "RenderRequest") -> "Rendered":
        """Render a page in the browser function.

        Raises `Defer` if Lambda throttles the call, which is not the page's fault.
        """
        from trotline.engine.model.render import Rendered

        reply = self._invoke("render", render_request)
        if isinstance(reply, str):
            return Rendered(failure=reply)
        result: Rendered = self._parcels.unwrap(reply, Rendered)
        return result

    def film(self, screenshots: "Screenshots") -> list[bytes | None]:
        reply = self._invoke("film", screenshots)
        return [] if isinstance(reply, str) else list(self._parcels.unwrap(reply, list[bytes | None]))

    def _invoke(self, verb: str, value: "RenderRequest | Screenshots") -> Parcel | str:
        """Call the browser function, and return its reply or a text that says what went wrong.

        Only a throttled call is repeated, since a page may have sent a form.
        """
        until, parcel = time.time() + value.limit, self._parcels.wrap(value)
        client = _lambda(math.ceil(value.limit + _BEYOND_LIMIT) // 5 * 5)
        for tries in range(_THROTTLED_TRIES):
            time.sleep(random.uniform(0, tries))
            try:
                event = {"verb": verb, "until": until, **parcel}
                answer = client.invoke(FunctionName=self._name, Payload=json.dumps(event))
                reply: Parcel = json.load(answer["Payload"])
            except ClientError as error:
                if (code := error.response["Error"]["Code"]) == "TooManyRequestsException":
                    continue
                return f"the browser function could not be called ({code})"
            except BotoCoreError:
                return "the browser function did not answer"
            if "FunctionError" in answer:
                return f"the browser function failed ({reply.get('errorType', 'it crashed')}); see its log"
            meter.charge(invocations=1, **reply["used"])
            return reply
        raise Defer


@cache
def _lambda(timeout: int) -> Any:
    """Return a Lambda client with this read timeout. botocore has a timeout only for a whole client."""
    return clients.client("lambda", read_timeout=timeout, retries={"total_max_attempts": 1})
