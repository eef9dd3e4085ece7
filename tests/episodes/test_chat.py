import logging
import threading
import time
import traceback
from email.utils import formatdate

import pytest

from adjudication.episodes.chat.client import ChatClient, ChatInterrupted
from adjudication.episodes.chat.endpoints import configured, endpoint_named
from adjudication.episodes.chat.faults import ChatError
from adjudication.episodes.chat.options import ChatOptions
from scoring.errors import InputError
from tests.fake_endpoint import KEY, FakeEndpoint, error, hang, refuse, reply, rubbish

SCHEMA = {"type": "object", "properties": {"grade": {"type": "integer"}}}
MESSAGES = [{"role": "system", "content": "Grade it."}, {"role": "user", "content": "Glioma"}]


class Waits(threading.Event):
    """Records the waits, and does not sit through them."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds += [timeout] if timeout else []
        return False


def ask(client):
    return client.complete(MESSAGES, SCHEMA, "grade")


def client_of(fake, timeout=30, stop=None, **options):
    endpoint = fake.endpoint(timeout=timeout, retries=4)
    return ChatClient(endpoint, "org/model-7b", ChatOptions(**options), stop=stop or Waits())


def test_endpoints_come_from_the_environment_and_show_only_their_names(monkeypatch):
    assert configured() == {}
    with pytest.raises(InputError, match="WORKUP_ENDPOINT_<NAME>_URL"):
        endpoint_named()
    monkeypatch.setenv("WORKUP_ENDPOINT_GPU_BOX_URL", "http://127.0.0.1:1/v1/chat/completions/")
    monkeypatch.setenv("WORKUP_ENDPOINT_GPU_BOX_KEY", KEY)
    assert (endpoint_named().url, endpoint_named().key) == ("http://127.0.0.1:1/v1", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    assert list(configured()) == ["gpu_box", "openai"]
    assert KEY not in repr(configured())
    assert "127.0.0.1" not in repr(configured())
    with pytest.raises(InputError, match=r"^No endpoint has that name. Choose one of: gpu_box, openai"):
        endpoint_named(KEY)


@pytest.mark.parametrize(
    ("part", "value"),
    [("URL", "private:8000"), ("URL", "http://[private"), ("KEY", "private key"), ("TIMEOUT", "private")],
)
def test_a_variable_that_cannot_work_is_named_without_its_value(monkeypatch, part, value):
    monkeypatch.setenv("WORKUP_ENDPOINT_A_URL", "http://127.0.0.1:1")
    monkeypatch.setenv(f"WORKUP_ENDPOINT_A_{part}", value)
    with pytest.raises(InputError, match=f"WORKUP_ENDPOINT_A_{part}") as raised:
        configured()
    assert "private" not in str(raised.value)


def test_one_endpoint_is_never_sent_the_credentials_of_another(monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: for-openai")
    with FakeEndpoint(then="{}") as fake:
        ask(ChatClient(fake.endpoint(key=""), "m"))
        ask(client_of(fake))
    assert "for-openai" not in str([request.headers for request in fake.requests])
    assert fake.requests[1].headers["authorization"] == f"Bearer {KEY}"


def test_passing_faults_are_waited_out_for_longer_each_time():
    with FakeEndpoint(error(500), hang(), rubbish(), error(503), {"grade": 3}) as fake:
        client = client_of(fake, timeout=1)
        completion = ask(client)
    assert (completion.text, completion.input_tokens, completion.output_tokens) == ('{"grade": 3}', 100, 20)
    assert all(low < wait <= low * 1.25 for wait, low in zip(client.stop.seconds, (1, 2, 4, 8), strict=True))


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_retry_after_is_the_least_wait_and_holds_back_other_requests(header):
    headers = {
        "seconds": {"Retry-After": 90},
        "milliseconds": {"retry-after-ms": 90_000, "Retry-After": 1},
        "date": {"Retry-After": formatdate(time.time() + 100, usegmt=True)},
    }[header]
    with FakeEndpoint(error(429, headers=headers), then="{}") as fake:
        client = client_of(fake)
        ask(client)
        assert 80 <= client.stop.seconds[0] <= 125
        client.stop.seconds.clear()
        ask(client)
    assert client.stop.seconds[0] > 60


@pytest.mark.parametrize(
    ("answer", "requests", "fatal", "words"),
    [
        (error(503), 5, False, "tried 5 times"),
        (rubbish(b'{"choices": []}'), 5, False, "other than a chat completion"),
        (error(400, "The context length is 8 tokens"), 1, False, "context length"),
        (error(401), 1, True, "check its key"),
        (error(429, type="insufficient_quota", code="project_spend_limit_exceeded"), 1, True, "no quota"),
        (error(429, headers={"Retry-After": 7200}), 1, True, "120 minutes"),
        (error(404), 1, True, "model's name"),
        (error(307, headers={"Location": "/elsewhere"}), 1, True, "address"),
        (error(400, param="temperature"), 1, True, "Leave the temperature unset"),
    ],
)
def test_errors_are_retried_only_while_that_can_help(answer, requests, fatal, words):
    with FakeEndpoint(then=answer) as fake, pytest.raises(ChatError, match=words) as raised:
        ask(client_of(fake, temperature=0))
    assert (len(fake.requests), raised.value.fatal) == (requests, fatal)


def test_a_wait_can_be_interrupted():
    stop = threading.Event()

    def rate_limit(request):
        threading.Timer(0.05, stop.set).start()
        return error(429, headers={"Retry-After": 500})

    with FakeEndpoint(rate_limit) as fake, pytest.raises(ChatInterrupted):
        ask(client_of(fake, stop=stop))
    assert len(fake.requests) == 1


def test_the_format_and_the_name_of_the_limit_fall_back_and_are_remembered():
    def particular(request):
        if "max_tokens" in request.json:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        return {"json_schema": error(400), "json_object": error(500, "Bad response_format")}.get(
            request.format, "{}"
        )

    with FakeEndpoint(then=particular) as fake:
        client = client_of(fake, max_tokens=50)
        assert (ask(client).format, ask(client).format) == ("text", "text")
    assert [r.format for r in fake.requests] == ["json_schema", "json_schema", "json_object", "text", "text"]
    assert fake.requests[-1].json["max_completion_tokens"] == 50
    assert '"grade"' in fake.requests[-1].text


def test_one_bad_request_does_not_cost_the_schema():
    with FakeEndpoint(error(400), error(400), error(400), "{}", error(400), "{}") as fake:
        client = client_of(fake)
        for _ in range(2):
            with pytest.raises(ChatError):
                ask(client)
            assert ask(client).format == "json_schema"


def test_refusals_and_odd_replies_are_completions():
    odd = reply([{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "a\0\ud800"}], usage=False)
    with FakeEndpoint(refuse("No."), reply([{"type": "refusal", "refusal": "Never."}]), odd) as fake:
        client = client_of(fake)
        assert (ask(client).refusal, ask(client).refusal) == ("No.", "Never.")
        last = ask(client)
    assert (last.text, last.input_tokens) == ("a?", None)


@pytest.mark.parametrize("status", [200, 400, 401, 404, 500])
def test_an_echoed_key_or_address_goes_no_further(status, caplog):
    caplog.set_level(logging.WARNING)
    with FakeEndpoint() as fake:
        echo = f"{KEY} at {fake.url}"
        more = f"{echo}, {KEY[:6]}****{KEY[-4:]} on 127.0.0.1 for ORG/model-7b"
        fake.then = reply(echo, refusal=more) if status == 200 else error(status, more)
        try:
            shown = repr(ask(client_of(fake)))
        except ChatError as raised:
            shown = "".join(traceback.format_exception(raised))
    for secret in (KEY[:6], KEY[-4:], "127.0.0.1", "model-7b"):
        assert secret not in shown + caplog.text
