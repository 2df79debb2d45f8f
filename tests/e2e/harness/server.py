"""A repository on loopback that can misbehave."""

import functools
import http.server
import ssl
import threading

from .host import run


def make_certificates(directory):
    """server.crt, client.crt and their keys. Returns a server's `tls`."""
    for name in ("server", "client"):
        key, certificate = directory / f"{name}.key", directory / f"{name}.crt"
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        run("openssl", *request.split(), "-keyout", key, "-out", certificate)
        key.chmod(0o644)
    return directory / "server.crt", directory / "server.key", directory / "client.crt"


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        if not (self.server.fault and self.server.fault(self)):
            super().do_GET()

    def reply(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": str(length or len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *ignored):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, directory, fault=None, tls=None, listens=True):
        """`fault(request)` may answer instead. `tls` is a certificate, its key, and perhaps the CA of clients.
        Without `listens` it refuses connections until `listen()`."""
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=directory), bind_and_activate=False)
        self.server_bind()
        self.is_listening = False
        self.fault, self.requests = fault, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls[0], tls[1])
            if tls[2:]:
                context.load_verify_locations(tls[2])
                context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)
        if listens:
            self.listen()

    def listen(self):
        self.server_activate()
        self.is_listening = True
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def __exit__(self, *failure):
        if self.is_listening:
            self.shutdown()
        self.server_close()
