"""A loopback proxy of an S3 server, which denies every delete in the way that Amazon's does."""

import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DENIAL = "<Code>AccessDenied</Code><Message>Access Denied</Message>"


@contextmanager
def undeleting(endpoint):
    """Gives the proxy's own endpoint."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.upstream = urlsplit(endpoint).netloc
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_DELETE(self):
        self._deny(403, f"<Error>{DENIAL}</Error>")

    def do_POST(self):
        """A bulk delete succeeds as a request, and lists the keys that it was denied."""
        keys = re.findall("<Key>.*?</Key>", self._body().decode())
        errors = "".join(f"<Error>{key}{DENIAL}</Error>" for key in keys)
        self._deny(200, f"<DeleteResult>{errors}</DeleteResult>")

    def do_GET(self):
        with closing(HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, self._body(), dict(self.headers))
            reply = upstream.getresponse()
            body = reply.read()
        headers = {"Content-Length": len(body)} | dict(reply.getheaders())
        headers.pop("Transfer-Encoding", None)
        self._reply(reply.status, headers, body)

    do_HEAD = do_PUT = do_GET

    def _body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def _deny(self, status, xml):
        self._reply(status, {"Content-Length": len(xml)}, xml.encode())

    def _reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
