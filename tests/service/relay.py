"""A TCP proxy on loopback, which stands for a load balancer or a DNS name."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    """New connections go to the server `target`. Open ones stay where they are."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.target = target
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"redis://{self.address}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forward(BaseRequestHandler):
    def handle(self):
        address = "127.0.0.1", self.server.target.port
        with suppress(OSError), socket.create_connection(address) as upstream:
            back = threading.Thread(target=_copy, args=[upstream, self.request], daemon=True)
            back.start()
            _copy(self.request, upstream)
            back.join()


def _copy(source, sink):
    with suppress(OSError):
        while chunk := source.recv(2**16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
