"""A stand-in for Hugging Face on the loopback address. usage: hub FOLDER BEHAVIOUR

It writes its port to ./port, and each request for data to ./requests. Files are served after a redirect, as the
hub's are. The behaviour is good, breaks (every answer stops after 100,000 bytes), no-ranges or corrupt.
"""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

folder, behaviour = sys.argv[1:]


class Hub(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:100_000] if behaviour == "breaks" else body)

    def do_GET(self):
        start, name = self.path.rsplit("/", 1)
        if start == "/tests/random/resolve/main":
            return self.answer(302, Location=f"/data/{name}")
        if start != "/data":
            return self.answer(404)
        data = Path(folder, name).read_bytes()
        data = data[:-1] + b"?" if behaviour == "corrupt" else data
        first = 0 if behaviour == "no-ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        with open("requests", "a") as log:
            print(name, first, file=log)
        if first >= len(data):
            return self.answer(416)
        if first:
            return self.answer(206, data[first:], Content_Range=f"bytes {first}-{len(data) - 1}/{len(data)}")
        self.answer(200, data)


server = HTTPServer(("127.0.0.1", 0), Hub)
Path("port").write_text(str(server.server_port))
server.serve_forever()
