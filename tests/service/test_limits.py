"""Bad and oversized input is refused by name, quickly, and in bounded memory."""

import gzip
import json
import sys
import time
import zlib

import psutil
import pytest

from tests.service.wire import CHUNKED, Wire, head, post

EVENT = {"user_id": "u", "item_id": "i"}
MANY = [str(n) for n in range(10_001)]
MIB = 2**20


def items(attributes):
    return {"items": [{"item_id": "i", "attributes": attributes}]}


REFUSED = {
    "k": ("/recommend", {"k": 1001}, "k: the limit is 1,000"),
    "no items": ("/recommend", {"k": 0}, "k: "),
    "k as text": ("/recommend", {"k": "3"}, "k: "),
    "events": ("/events", {"events": [EVENT] * 1001}, "events: the limit is 1,000"),
    "items": ("/items", {"items": [{"item_id": 1}] * 1001}, "items: the limit is 1,000"),
    "users": ("/users", {"users": [{"user_id": 1}] * 1001}, "users: the limit is 1,000"),
    "candidates": ("/recommend", {"candidates": MANY}, "candidates: the limit is 10,000"),
    "exclude": ("/similar", {"item_id": 1, "exclude": MANY}, "exclude: the limit is 10,000"),
    "sequence": ("/sequence/next", {"items": MANY}, "items: the limit is 10,000"),
    "friends": ("/recommend", {"friends": MANY}, "friends: the limit is 10,000"),
    "friends a write": ("/users", {"users": [{"user_id": 1, "friends": MANY[1:]}] * 11}, "100,000"),
    "operands": ("/recommend", {"filter": {"brand": {"in": MANY}}}, "10,000 values"),
    "conditions": ("/recommend", {"filter": dict.fromkeys(MANY, 1)}, "filter: the limit is 100 "),
    "long id": ("/recommend", {"user_id": "x" * 257}, "user_id: expected an id: 1 to 256"),
    "long number id": ("/recommend", {"user_id": 10**256}, "user_id: expected an id"),
    "empty id": ("/recommend", {"user_id": ""}, "user_id: expected an id"),
    "fractional id": ("/recommend", {"user_id": 4.5}, "user_id: expected an id"),
    "boolean id": ("/recommend", {"user_id": True}, "user_id: expected an id"),
    "attributes": ("/items", items(dict.fromkeys(MANY, 1)), "attributes: the limit is 1,000"),
    "labels": ("/items", items({"tags": MANY}), "items.0.attributes.tags: "),
    "text": ("/items", items({"title": "x" * 100_001}), "100,000 characters"),
    "nested attribute": ("/items", items({"a": {"b": 1}}), "nesting"),
    "deep nesting": ("/recommend", '{"filter":' + "[" * 10**5 + "]" * 10**5 + "}", "nesting"),
    "unknown field": ("/recommend", {"userid": 1}, "userid: unknown field"),
    "unknown row field": ("/events", {"events": [EVENT | {"x": 1}]}, "events.0.x: unknown field"),
    "many unknown fields": ("/recommend", dict.fromkeys(range(400_000), 0), "too many unknown"),
    "no owner": ("/events", {"events": [{"item_id": 1}]}, "events.0.user_id: send user_id"),
    "no subject": ("/sequence/next", {"item_id": 1}, "user_id: send user_id"),
    "two subjects": ("/sequence/next", {"user_id": 1, "items": []}, "items: is stateless"),
    "latitude": ("/recommend", {"near": {"lat": 91, "lon": 0, "km": 1}}, "near.lat: "),
    "NaN": ("/recommend", '{"diversity": NaN}', "diversity: "),
    "Infinity": ("/recommend", '{"filter": {"price": {"lt": Infinity}}}', "filter.price: "),
    "1e999": ("/recommend", '{"attributes": {"age": 1e999}}', "attributes.age: "),
    "huge integer": ("/items", items({"price": 10**400}), "items.0.attributes.price: "),
    "NaN time": ("/events", {"events": [EVENT | {"timestamp": "nan"}]}, "events.0.timestamp: "),
    "half a character": ("/recommend", '{"user_id": "\\ud800"}', "body: invalid JSON"),
    "not JSON": ("/recommend", "{user_id: 1}", "body: invalid JSON"),
    "not an object": ("/recommend", [], "body: "),
}
TOO_LARGE = {
    "bytes": (b" " * (8 * MIB + 1), "8 MiB"),
    "bytes in chunks": ([b" " * MIB] * 9, "8 MiB"),
    "tiny values": (b'{"exclude":[' + b"0," * 4_000_000 + b"0]}", "500,000 values"),
    "brackets": (b"[" * 8 * MIB, "nesting"),
}
ENDLESS = {
    "header": (b"GET / HTTP/1.1\r\nCookie: ", b"x"),
    "header name": (b"GET / HTTP/1.1\r\n", b"x"),
    "headers": (b"GET / HTTP/1.1\r\n", b"a: b\r\n"),
    "URL": (b"GET /", b"x"),
    "empty lines": (b"", b"\r\n"),
    "chunk extension": (head("POST /recommend", CHUNKED) + b"2;", b"x"),
    "trailer": (head("POST /recommend", CHUNKED) + b"2\r\n{}\r\n0\r\nNote: ", b"x"),
}


@pytest.fixture
def capped(sqlite_service):
    """The service, with each worker's data segment held to 256 MiB more than it has."""
    workers = sqlite_service.workers() if sys.platform == "linux" else []
    limits = [worker.rlimit(psutil.RLIMIT_DATA) for worker in workers]
    for worker, (_, hard) in zip(workers, limits, strict=True):
        worker.rlimit(psutil.RLIMIT_DATA, (worker.memory_info().data + 256 * MIB, hard))
    started = time.monotonic()
    yield sqlite_service
    assert time.monotonic() - started < 5
    for worker, limit in zip(workers, limits, strict=True):
        worker.rlimit(psutil.RLIMIT_DATA, limit)


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input_gets_a_problem_that_names_the_field(capped, case):
    path, body, detail = REFUSED[case]
    reply = capped.http.post(path, content=body if isinstance(body, str) else json.dumps(body))
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert detail in reply.json()["detail"]
    assert reply.json()["request_id"] == reply.headers["x-request-id"]
    assert len(reply.content) < 5000


@pytest.mark.parametrize("case", TOO_LARGE)
def test_an_oversized_body_is_refused(capped, case):
    content, detail = TOO_LARGE[case]
    reply = capped.http.post("/recommend", content=content)
    assert (reply.status_code, detail in reply.json()["detail"]) == (413, True)


@pytest.mark.parametrize("case", ENDLESS)
def test_an_endless_head_is_cut_off(capped, case):
    start, filler = ENDLESS[case]
    with Wire(capped) as wire:
        with pytest.raises(ConnectionError):
            wire.send(start + filler * (50 * MIB // len(filler)))
        assert "32 KiB and 100 headers" in wire.problem(431)


def test_a_head_may_fill_its_limits_and_no_more(capped):
    def of_size(size):
        return head("GET /model", "Cookie: " + "x" * (size - len(head("GET /model", "Cookie: "))))

    def of_count(count):
        return head("GET /model", *["Note: x"] * (count - 1))

    for full, over in [
        (of_size(32 * 1024), of_size(32 * 1024 + 1)),
        (of_count(100), of_count(101)),
        (of_count(100), of_count(102).rstrip()),
    ]:
        with Wire(capped) as wire:
            assert [wire.send(full).reply().status for _ in range(2)] == [200, 200]
            assert "the limit" in wire.send(over).problem(431)


def test_pipelined_requests_are_answered_up_to_the_limit(capped):
    with Wire(capped) as wire:
        wire.send(post("/recommend", {}) * 200)
        assert [wire.reply().status for _ in range(101)] == [200] * 101
        assert "100 pipelined requests" in wire.problem(429)


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (gzip.compress(b"{}"), {"content-encoding": "gzip"}),
        (zlib.compress(b"{}"), {"content-encoding": "deflate"}),
        (gzip.compress(b"{}"), {}),
    ],
    ids=["gzip", "deflate", "undeclared"],
)
def test_a_compressed_body_is_refused_as_such(capped, content, headers):
    reply = capped.http.post("/recommend", content=content, headers=headers)
    assert (reply.status_code, "is compressed" in reply.json()["detail"]) == (415, True)


def test_a_plain_body_is_read_whatever_encoding_it_claims(capped):
    headers = {"content-encoding": "UTF-8"}
    replies = [capped.http.post("/recommend", json={"k": k}, headers=headers) for k in (1, 0)]
    assert [reply.status_code for reply in replies] == [200, 422]


def test_the_largest_allowed_request_is_answered(capped):
    ids = [f"{n:0256}" for n in range(10_000)]
    body = {"k": 1000, "candidates": ["i1", *ids[1:]], "exclude": ids, "friends": ids}
    assert capped.ids(**body) == ["i1"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nowhere", 404),
        ("GET", "/recommend", 405),
        ("GET", "/console/absent.js", 404),
        ("GET", "/users/u1?limit=0", 422),
        ("DELETE", "/users/" + "x" * 257, 422),
    ],
)
def test_every_error_is_a_problem_document(sqlite_service, method, path, status):
    reply = sqlite_service.http.request(method, path)
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.status_code == reply.json()["status"] == status


def test_extreme_values_that_are_allowed_break_nothing(sqlite_service, fresh):
    """Every worker replays what was posted, so one that failed on a value would fail for good."""
    service, mixed = sqlite_service, fresh()
    values = [1e308, -1e308, 5e-324, 2**63 - 1, 0, "", " ", "|", "\0", "1e999", [], [""], [1, True]]
    rows = [
        {name: value} for name in ("price", "brand", "title", "lat", fresh()) for value in values
    ]
    names = [fresh() for _ in rows]
    for name, attributes in zip(names, rows, strict=True):
        for path, body in [
            ("/items", {"items": [{"item_id": name, "attributes": attributes}]}),
            ("/users", {"users": [{"user_id": name, "attributes": attributes}]}),
            ("/recommend", {"filter": attributes, "attributes": attributes}),
        ]:
            assert service.http.post(path, json=body).status_code in (200, 422), body
    service.post("/items", items=[{"item_id": v, "attributes": {mixed: v}} for v in (1, "text")])
    service.add(names[0], *names, rating=-1e6, timestamp="1900-01-01")
    service.add(names[0], *names, rating=5, timestamp="2199-12-31")
    options = {"explain": True, "with_attributes": True, "diversity": 1, "repeats": "allow"}
    for name in names:
        for path, field in (("/recommend", "user_id"), ("/similar", "item_id")):
            items = service.post(path, **{field: name}, candidates=names, **options)["items"]
            assert [type(item["score"]) for item in items] == [float] * 10
    assert len(service.ids(near={"lat": 90, "lon": 180, "km": 1e308})) == 10
