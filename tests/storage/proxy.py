"""Stands between rigshift and the server, to log its requests and to hold them up."""

import contextlib
import re
import socket
import threading
import urllib.parse

REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) (/\S*) HTTP/1.1\r\n")


class Proxy:
    def __init__(self, port):
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self.listener.getsockname()[1]
        self.requests = []
        # Called with each request, before the server gets it.
        self.before = lambda request: None
        threading.Thread(target=self.accept, args=[port], daemon=True).start()

    def accept(self, port):
        while True:
            threading.Thread(target=self.serve, args=[self.listener.accept()[0], port], daemon=True).start()

    def serve(self, client, port):
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pump, args=[server, client], daemon=True).start()
            self.pump(client, server)

    def pump(self, source, sink):
        with contextlib.suppress(OSError):
            while block := source.recv(1 << 18):
                if line := REQUEST.match(block):
                    request = urllib.parse.unquote(f"{line[1].decode()} {line[2].decode()}")
                    self.requests.append(request)
                    self.before(request)
                sink.sendall(block)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
