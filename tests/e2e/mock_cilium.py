"""A mock of Cilium's host firewall. It starts only after somebody has logged in, then drops what it did not see begin."""

import http.server
import subprocess
import time


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/healthz" else 404)
        self.end_headers()


while b"Accepted" not in subprocess.run(["journalctl", "-b", "-u", "ssh"], capture_output=True).stdout:
    time.sleep(2)
time.sleep(12)
subprocess.run(
    [
        "nft",
        """table inet cilium { chain input { type filter hook input priority -10
    tcp flags & (syn | ack) == syn ct mark set 1
    iifname != "lo" meta l4proto tcp ct mark != 1 drop; }; }""",
    ],
    check=True,
)
http.server.HTTPServer(("127.0.0.1", 9879), Health).serve_forever()
