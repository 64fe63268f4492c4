"""The browser function: runs a page, or draws archived ones, for the function that calls it."""

import os
import time
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import clients, kit
from trotline.aws.browser import Parcel, Parcels
from trotline.aws.meter import ARCHITECTURE
from trotline.browser import Chromium
from trotline.engine.model.render import RenderRequest, Screenshots


def handler(event: Parcel, context: LambdaContext) -> Parcel:
    """Render a page, or draw screenshots.

    Nothing is logged, since a render request holds cookies and may hold a password.
    """
    began, (parcels, browser) = time.time(), _load()
    request = parcels.unwrap(event, RenderRequest if event["verb"] == "render" else Screenshots)
    if why := browser.missing():  # which starts it
        _load.cache_clear()
        raise RuntimeError(why)
    request.limit = event["until"] - time.time()  # a cold start has used some of the caller's time
    result = browser.render(request) if isinstance(request, RenderRequest) else browser.film(request)
    megabyte_ms = int((time.time() - began) * 1000) * int(context.memory_limit_in_mb)
    return parcels.wrap(result) | {"used": {ARCHITECTURE: megabyte_ms}}


@cache
def _load() -> tuple[Parcels, Chromium]:
    """Unpack the browser's kit and set it up.

    This happens at the first call and not on import, for which Lambda allows only ten seconds.
    """
    env = os.environ
    folder = Path(gettempdir(), f"trotline-{env['TROTLINE_KIT_KEY'][-80:].replace('/', '-')}")
    # After a crash, Lambda starts a new process and keeps the folder.
    if not (folder / "whole").exists():
        packed = clients.client("s3").get_object(Bucket=env["TROTLINE_KIT_BUCKET"], Key=env["TROTLINE_KIT_KEY"])
        kit.unpack(packed["Body"], folder)
        (folder / "whole").touch()
    return Parcels(env["TROTLINE_BUCKET"]), kit.enter(folder)
