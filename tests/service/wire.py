"""HTTP written by hand on a socket, for what no client library would send."""

import json
import socket
from http.client import parse_headers
from typing import NamedTuple

CHUNKED = "Transfer-Encoding: chunked"


class Reply(NamedTuple):
    status: int
    headers: dict
    body: dict


def head(request, *headers):
    return "\r\n".join([f"{request} HTTP/1.1", "Host: localhost", *headers, "\r\n"]).encode()


def post(path, body, *headers):
    content = json.dumps(body).encode()
    return head(f"POST {path}", f"Content-Length: {len(content)}", *headers) + content


class Wire:
    def __init__(self, service):
        self.socket = socket.create_connection(("127.0.0.1", service.port), timeout=20)
        self._incoming = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._incoming.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def reply(self):
        status = int(self._incoming.readline().split()[1])
        headers = dict(parse_headers(self._incoming))
        content = self._incoming.read(int(headers.get("content-length", 0)))
        return Reply(status, headers, json.loads(content or "{}"))

    def ids(self):
        return [item["item_id"] for item in self.reply().body["items"]]

    def problem(self, status):
        """The detail of the problem document with which the connection ends."""
        reply = self.reply()
        assert reply.status == reply.body["status"] == status
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.headers["x-request-id"] == reply.body["request_id"]
        assert self.ends()
        return reply.body["detail"]

    def ends(self):
        """Waits for the service to close the connection. False if it sends more instead."""
        try:
            return not self._incoming.read(1)
        except ConnectionResetError:
            return True
