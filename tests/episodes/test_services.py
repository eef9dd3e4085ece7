"""The ways in which services that call themselves OpenAI-compatible differ, each against a stand-in."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.faults import ChatError, unquoted
from adjudication.episodes.chat.messages import ChatPicture
from adjudication.episodes.chat.options import ChatOptions
from scoring.errors import InputError
from tests.episodes.test_chat import ask, client_of
from tests.fake_endpoint import KEY, FakeEndpoint, Response, error, listed_error, ollama, reply, rubbish

HALF_A_THOUGHT = 'Perhaps {"grade": 3}, although'


def picture(values):
    Image.fromarray(values).save(buffer := io.BytesIO(), "PNG", compress_level=0)
    return ChatPicture("image/png", buffer.getvalue())


def blank(width=8, height=8):
    return picture(np.zeros((height, width), np.uint8))


def user(text, *pictures):
    return {"role": "user", "content": [{"type": "text", "text": text}, *pictures]}


def show(client, *pictures):
    return client.complete([{"role": "system", "content": "Look."}, user("Here.", *pictures)], None, "")


def received(request):
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in request.images]


@pytest.mark.parametrize(
    ("answer", "requests", "words"),
    [
        (reply("", finish_reason="length"), 1, "higher limit"),
        (reply(HALF_A_THOUGHT, finish_reason="length"), 1, "higher limit"),
        (reply(HALF_A_THOUGHT, finish_reason="MAX_TOKENS"), 1, "higher limit"),
        (reply(HALF_A_THOUGHT, finish_reason="abort"), 5, "broke off"),
        (reply(HALF_A_THOUGHT, finish_reason="error"), 5, "broke off"),
        (reply(HALF_A_THOUGHT, finish_reason="content_filter"), 1, "content filter"),
        (reply(f"<think>{HALF_A_THOUGHT}"), 3, "empty"),
        (reply(f"<think>{HALF_A_THOUGHT}</think>\n"), 3, "empty"),
        (reply(None), 3, "empty"),
    ],
)
def test_a_spoilt_reply_is_counted_as_a_cost_and_is_never_an_answer(answer, requests, words):
    paid = []
    with FakeEndpoint(then=answer) as fake, pytest.raises(ChatError, match=words) as raised:
        client_of(fake).complete([user("Hello.")], None, "", wasted=lambda one, _: paid.append(one))
    assert (len(fake.requests), len(paid), raised.value.fatal) == (requests, requests, False)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(400, "Your credit balance is too low to access the API."), "Add credit"),
        (error(400, "You have reached your specified API usage limits."), "Add credit"),
        (listed_error(400, "API key not valid. Please pass a valid API key."), "check its key"),
        (listed_error(400, "API key expired. Please renew the API key."), "check its key"),
        (error(400, "Incorrect API key provided: ab12."), "check its key"),
        (rubbish(b'{"error": {"code": 402, "message": "Pay up."}}'), "Add credit"),
        (error(400, "max_tokens is too large: 9000. At most 4096 are supported."), "token limit"),
        (listed_error(400, 'Unknown name "top_k": Cannot find field.'), "Correct the extra fields"),
        (error(400, "Only the default temperature is supported."), "temperature unset"),
    ],
)
def test_what_no_case_could_get_past_is_fatal_at_once(answer, words):
    with FakeEndpoint(then=answer) as fake, pytest.raises(ChatError, match=words) as raised:
        ask(client_of(fake, max_tokens=9000, temperature=0, extra_fields={"top_k": 5}))
    assert (len(fake.requests), raised.value.fatal) == (1, True)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Response(b'{"message": "At most 1 image(s) may be provided in one request."}', 400), "on images"),
        (error(400, "Too many images in request. Max is 50."), "on images"),
        (error(400, "The response was filtered.", code="content_filter", param="prompt"), "content filter"),
        (error(403, "Your input was flagged by moderation."), "content filter"),
        (
            error(400, "'max_tokens' or 'max_completion_tokens' is too large for the context length"),
            "context",
        ),
        (error(413, "Request Entity Too Large"), "size of a request"),
    ],
)
def test_what_one_case_holds_fails_only_that_case(answer, words):
    with FakeEndpoint(then=answer) as fake, pytest.raises(ChatError, match=words) as raised:
        ask(client_of(fake, max_tokens=9000))
    assert (len(fake.requests), raised.value.fatal, raised.value.is_particular) == (1, False, True)


def test_a_limit_per_minute_that_speaks_of_billing_is_waited_out():
    limited = listed_error(
        429, "You exceeded your current quota, please check your plan and billing details."
    )
    with FakeEndpoint(limited, "{}") as fake:
        assert ask(client_of(fake)).text == "{}"


def test_a_refused_seed_is_dropped_and_an_ignored_format_is_not_recorded():
    with FakeEndpoint(listed_error(400, 'Unknown name "seed": Cannot find field.'), "{}", "So: {}") as fake:
        client = client_of(fake, seed=7, temperature=0)
        first, second = ask(client), ask(client)
    assert [("seed" in each.json, each.format) for each in fake.requests[1:]] == [(False, "json_schema")] * 2
    assert (first.request_fields, first.format, second.format) == ({"temperature": 0}, "json_schema", "text")


def test_an_address_keeps_its_api_version(monkeypatch):
    with FakeEndpoint(then="{}") as fake:
        fake.configure(monkeypatch, url=f"{fake.url}/deployments/d/chat/completions?api-version=2024-10-21")
        ask(ChatClient(endpoint_named(), "m"))
    (request,) = fake.requests
    assert request.path == "/v1/deployments/d/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == KEY


def test_a_16_bit_picture_keeps_its_greys_and_another_goes_as_it_is():
    deep = picture(np.array([[1000, 2000, 4000]], np.uint16))
    with FakeEndpoint(then="Seen.") as fake:
        completion = show(client_of(fake), blank(), deep)
    assert np.asarray(received(fake.requests[0])[1].convert("RGB"))[0, :, 0].tolist() == [0, 85, 255]
    assert base64.b64encode(blank().data).decode() in fake.requests[0].images[0]
    assert completion.changed_pictures == ["Image 2: 3x1 16-bit PNG sent as 3x1 PNG"]


def anthropic(request, largest_request=32 * 2**20):
    if len(request.body) > largest_request:
        return error(413, "Request exceeds the maximum allowed number of bytes.", type="request_too_large")
    if any(len(url) > 5 * 2**20 for url in request.images):
        return error(400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum")
    if len(request.images) > 20 and any(max(each.size) > 2000 for each in received(request)):
        return error(
            400, "An image's dimensions exceed max allowed size for many-image requests: 2000 pixels"
        )
    return "Seen."


def test_pictures_are_shrunk_only_for_a_request_that_was_refused():
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1200, 3), np.uint8)
    with FakeEndpoint(then=anthropic) as fake:
        client = client_of(fake)
        many = show(client, blank(4000, 100), *[blank()] * 20)
        assert many.changed_pictures == ["Image 1: 4000x100 PNG sent as 2000x50 PNG"]
        assert len(fake.requests[-1].images) == 21
        assert show(client, blank(4000, 100)).changed_pictures == []
        assert show(client, picture(noise)).changed_pictures == [
            "Image 1: 1200x1200 PNG sent as 1200x1200 JPEG"
        ]
        fake.then = lambda request: anthropic(request, largest_request=2**20)
        assert len(show(client, *[blank(700, 700)] * 3).changed_pictures) == 3


def converse(client, *turns):
    """Returns how many turns were answered."""
    messages, before = [{"role": "system", "content": "Look."}], None
    for done, turn in enumerate(turns):
        messages.append(turn)
        try:
            before = client.complete(messages, None, "", tokens_before=before).input_tokens
        except ChatError as raised:
            assert "dropped the start" in str(raised)  # noqa: PT017
            return done
        messages.append({"role": "assistant", "content": "Seen."})
    return len(turns)


@pytest.mark.parametrize(
    ("turns", "answered", "more"),
    [
        pytest.param([user("History", *[blank()] * 4), user("Next", *[blank()] * 2)], 1, {}, id="falls"),
        pytest.param([user("History " * 200), *[user("Next", blank())] * 5], 5, {}, id="still grows"),
        pytest.param([user("All", *[blank()] * 6)], 0, {"system_fingerprint": "fp_ollama"}, id="at once"),
    ],
)
def test_a_reply_to_a_conversation_that_lost_its_start_is_no_answer(turns, answered, more):
    with FakeEndpoint(then=ollama(lambda _: "Seen.", **more)) as fake:
        assert converse(client_of(fake), *turns) == answered
        fake.then = ollama(lambda _: "Seen.", context=32768, **more)
        assert converse(client_of(fake), *turns) == len(turns)


@pytest.mark.parametrize("refusals", [[], [error(400, "max_tokens is too low to think.")]])
def test_a_count_that_falls_because_of_a_cache_costs_no_reply(refusals):
    first, second, probe = (reply("Seen.", prompt_tokens=count) for count in (900, 40, 950))
    with FakeEndpoint(first, second, *refusals, probe) as fake:
        assert converse(client_of(fake), user("History"), user("Next")) == 2
    assert [each.json.get("max_tokens") for each in fake.requests[2:]] == [16, *[None] * len(refusals)]


def test_an_endpoint_that_counts_little_for_an_image_is_not_checked_again():
    with FakeEndpoint(*(reply("Seen.", prompt_tokens=n) for n in (2900, 3500, 3506, 2800, 3400))) as fake:
        client = client_of(fake)
        for _ in range(2):
            assert converse(client, user("History"), user("Next", *[blank()] * 6)) == 2
    assert len(fake.requests) == 5


def test_someone_blind_is_told_neither_the_endpoint_nor_its_words():
    with (
        FakeEndpoint(error(400, "Claude says: “credit balance”")) as fake,
        pytest.raises(ChatError) as raised,
    ):
        ask(client_of(fake))
    assert unquoted(str(raised.value)) == "The endpoint has no quota left. Add credit or raise the limit."


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        *(
            (given, "one JSON object")
            for given in ("top_p=1", "[1]", '{"a": NaN}', "[" * 9999, {"a": "\ud800"})
        ),
        *(({name: 1}, "cannot be an extra") for name in ("model", "Messages", "stream", "stop")),
        ({"extra_body": {"model": "other"}}, "cannot be an extra"),
        ({"max_completion_tokens": 5}, "option of its own"),
        *((given, "no key") for given in ({"api_key": "x"}, {"a": [{"Authorization": "x"}]}, {"user": KEY})),
        ({"a": "https://example.org/"}, "no key"),
        ({"a": "x" * 2000}, "2,000 characters"),
    ],
)
def test_extra_fields_neither_take_over_the_request_nor_hold_a_secret(monkeypatch, extra, words):
    monkeypatch.setenv("WORKUP_ENDPOINT_A_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("WORKUP_ENDPOINT_A_KEY", KEY)
    with pytest.raises(InputError, match=words) as raised:
        ChatOptions.taken_from({"extra_fields": extra})
    assert KEY not in str(raised.value)


def test_the_usual_extra_fields_are_taken():
    usual = {
        "thinking": {"budget_tokens": 9},
        "chat_template_kwargs": {},
        "prompt_cache_key": "a",
        "top_k": 1,
    }
    assert ChatOptions.taken_from({"extra_fields": json.dumps(usual)}).request_fields == usual
