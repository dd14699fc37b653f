"""However a client speaks HTTP/1.1, it gets the list that it asked for, or the cause."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from tests.deployment.programs import program
from tests.service.wire import CHUNKED, Wire, head, post

CLIENTS = Path(__file__).parent / "clients"
RULES = {"user_id": "u1", "k": 3, "filter": {"brand": "brand5"}, "exclude": ["i5"]}
CONTENT = json.dumps(RULES).encode()
H2C = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")
WEBSOCKET = ("Connection: upgrade", "Upgrade: websocket")


@pytest.fixture
def asked_for(sqlite_service):
    ids = sqlite_service.ids(**RULES)
    assert len(ids) == 3
    return ids


@pytest.mark.parametrize(
    ("needed", "command"),
    [("java", ["java", "Post.java"]), ("node", ["node", "post.mjs"]), ("curl", ["sh", "post.sh"])],
    ids=["Java's HttpClient", "Node's fetch", "curl --http2"],
)
def test_real_clients_list_and_write(sqlite_service, asked_for, fresh, needed, command):
    program(needed)
    url, user_id = sqlite_service.url, fresh()
    events = {"events": [{"user_id": user_id, "item_id": "i7"}]}
    calls = [f"{url}/recommend", json.dumps(RULES), f"{url}/events", json.dumps(events)]
    output = subprocess.check_output([*command, *calls], cwd=CLIENTS, timeout=60)
    listed, written = map(json.loads, output.splitlines())
    assert [item["item_id"] for item in listed["items"]] == asked_for
    assert (written["accepted"], sqlite_service.history(user_id)) == (1, ["i7"])


@pytest.mark.parametrize("offer", [H2C, WEBSOCKET], ids=["h2c", "websocket"])
def test_an_upgrade_is_declined_and_the_connection_goes_on(sqlite_service, asked_for, offer):
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(CONTENT), CONTENT)
    requests = [
        post("/recommend", RULES, *offer),
        head("POST /recommend", CHUNKED, *offer) + chunks,
        post("/recommend", RULES),
        post("/recommend", RULES | {"friends": [], "exclude": ["i5"] * 10_000}, *offer),
    ]
    with Wire(sqlite_service) as wire:
        assert [wire.send(request).ids() for request in requests] == [asked_for] * 4
        wire.send(head("GET /items/i1", *offer) + b"".join(requests))
        assert wire.reply().body["item_id"] == "i1"
        assert [wire.ids() for _ in requests] == [asked_for] * 4
        wire.send(post("/recommend", RULES, *offer, "Connection: close") + requests[0])
        assert (wire.ids(), wire.ends()) == (asked_for, True)


def test_the_body_of_an_upgrade_may_come_later(sqlite_service, asked_for):
    headers = (f"Content-Length: {len(CONTENT)}", "Expect: 100-continue", *H2C)
    with Wire(sqlite_service) as wire:
        assert wire.send(head("POST /recommend", *headers)).reply().status == 100
        assert wire.send(CONTENT).ids() == asked_for


@pytest.mark.parametrize("count", [1, 3])
def test_a_half_closed_client_gets_its_replies(sqlite_service, asked_for, count):
    with Wire(sqlite_service) as wire:
        wire.send(post("/recommend", RULES) * count).socket.shutdown(socket.SHUT_WR)
        assert [wire.ids() for _ in range(count)] == [asked_for] * count
        assert wire.ends()


@pytest.mark.parametrize("sent", [20, -1], ids=["head", "body"])
def test_a_request_that_is_cut_short_is_refused_in_its_turn(sqlite_service, asked_for, sent):
    request = post("/recommend", RULES)
    with Wire(sqlite_service) as wire:
        wire.send(request + request[:sent]).socket.shutdown(socket.SHUT_WR)
        assert wire.ids() == asked_for
        assert "before the request was whole" in wire.problem(400)


@pytest.mark.parametrize(
    ("sent", "status", "detail"),
    [
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "HTTP/1.1"),
        (b"GET / HTTP/1.1\r\n\r\n", 400, "HTTP/1.1"),
        (head("POST /recommend", CHUNKED) + b"2\r\n{}\r\nno size\r\n", 400, "HTTP/1.1"),
        (head("CONNECT localhost:1"), 501, "no proxy"),
    ],
    ids=["HTTP/2", "no host", "broken chunk", "CONNECT"],
)
def test_what_cannot_be_served_gets_a_problem_document(sqlite_service, sent, status, detail):
    with Wire(sqlite_service) as wire:
        assert detail in wire.send(sent).problem(status)
