import io
import json

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from trotline.aws import browser
from trotline.engine.model.jobs import Defer
from trotline.engine.model.render import RenderRequest
from trotline.engine.model.response import Response

PAGE = Response("https://a.example/", 200, {}, b"")
ORDER = RenderRequest(page=PAGE, run="a", url=(PAGE.url,), max_size=1, timeout=30, limit=30)


@pytest.fixture
def calls(monkeypatch):
    """Lambda's answers, each given or raised in turn."""

    class Lambda(list):
        def invoke(self, **_):
            if isinstance(answer := self.pop(0), Exception):
                raise answer
            return answer

    answers = Lambda()
    monkeypatch.setattr(browser, "_lambda", lambda timeout: answers)
    monkeypatch.setattr(browser.time, "sleep", lambda seconds: None)
    return answers


def test_a_throttled_call_is_repeated_and_then_put_off(calls):
    calls += [ClientError({"Error": {"Code": "TooManyRequestsException"}}, "Invoke")] * 4
    with pytest.raises(Defer):
        browser.BrowserFunction("f", "bucket").render(ORDER)
    assert calls == []


def test_a_call_that_may_have_run_fails_its_page_and_is_not_repeated(calls):
    crashed = {"FunctionError": "Unhandled", "Payload": io.StringIO(json.dumps({"errorType": "Runtime.ExitError"}))}
    calls += [ReadTimeoutError(endpoint_url=""), crashed]
    assert [browser.BrowserFunction("f", "bucket").render(ORDER).failure for _ in range(2)] == [
        "the browser function did not answer",
        "the browser function failed (Runtime.ExitError); see its log",
    ]


def test_a_stack_without_the_function_says_how_to_get_it():
    assert "trotline:browser" in browser.BrowserFunction(None, "bucket").missing()
