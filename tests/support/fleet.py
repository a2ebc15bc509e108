"""Servers to push to, all on loopback: a real S3 store, and a receiver that answers as told."""

import contextlib
import dataclasses
import gzip
import http.client
import http.server
import itertools
import json
import os
import re
import select
import socket
import subprocess
import threading
import time
import urllib.parse

from support import need, need_conda, wait_until

HOST = "127.0.0.1"
KEY_ID, SECRET = "test-key-id", "test/secret+0123456789"
NEVER, HANG_UP = "never", "hang up"


def aws(endpoint, **more):
    return {**os.environ, "AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET, **more}


def reserve_port():
    """A socket that holds a port, and refuses connections until it listens."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, 0))
    return holder


class Seaweed:
    """SeaweedFS, which checks signatures as S3 does."""

    def __init__(self, folder):
        weed = need_conda("seaweedfs-4.09") / "bin" / "weed"
        self._holders = {f"{part}.port{kind}": reserve_port() for kind in ("", ".grpc")
                         for part in ("master", "volume", "filer", "s3")}
        ports = {name: holder.getsockname()[1] for name, holder in self._holders.items()}
        self.port = ports["s3.port"]
        self.url = f"http://{HOST}:{self.port}"
        (folder / "ids.json").write_text(json.dumps({"identities": [{
            "name": "test", "actions": ["Admin", "Read", "Write", "List"],
            "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}]}))
        self._log = folder / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen([
                weed, "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}",
                "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=100",
                "-master.peers=none", "-volume.minFreeSpace=0",
                "-s3", "-s3.config=ids.json", "-s3.port.iceberg=0",
                f"-filer.localSocket={folder}/f.sock", f"-s3.localSocket={folder}/s.sock",
                *(f"-{name}={port}" for name, port in ports.items())
            ], cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.callback(self.__exit__)
            wait_until(self._is_ready, "SeaweedFS", timeout=120)
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self._process.kill()  # It takes half a minute to end by itself.
        self._process.wait()
        for holder in self._holders.values():
            holder.close()

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()[-3000:]
        time.sleep(0.1)
        self._curl("profiles", "-X", "PUT")
        return self.put("ready", b"yes")

    def _curl(self, path, *options, body=b""):
        return subprocess.run([
            need("curl"), "-q", "--silent", "--fail", "--max-time", "20", "--aws-sigv4",
            "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}", "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD", *options, f"{self.url}/{path}"
        ], input=body, capture_output=True)

    def put(self, key, body):
        """Into the bucket "profiles", by another client than ringside."""
        return not self._curl(f"profiles/{urllib.parse.quote(key)}", "-X", "PUT", "-H",
                              "Content-Type: application/octet-stream", "--data-binary", "@-",
                              body=body).returncode

    def answer(self, request):
        """To a GET that came to a Receiver. Its Host header stays, so its signature holds."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            connection.request("GET", request.target, headers=dict(request.headers))
            response = connection.getresponse()
            return response.status, {}, response.read()

    def get(self, key):
        return self._curl(f"profiles/{urllib.parse.quote(key)}").stdout


class Relay:
    """Stands before a server and notes its requests. While `is_down`, it cuts every connection."""

    def __init__(self, port):
        self.is_down, self.cuts, self.requests = False, 0, []
        self._port = port
        self._listener = reserve_port()
        self._listener.listen(128)
        self.url = f"http://{HOST}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        with contextlib.suppress(OSError), client, \
                socket.create_connection((HOST, self._port)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**16):
                if self.is_down:
                    self.cuts += 1
                    return
                if line := source is client and re.match(rb"((GET|PUT) \S+) HTTP/1", data):
                    self.requests.append(line[1].decode())
                (server if source is client else client).sendall(data)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


@dataclasses.dataclass
class Request:
    time: float
    path: str
    query: dict
    headers: dict
    body: bytes
    target: str  # The path and the query, as they came.
    method: str
    status: object = None


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        receiver, url = self.server, urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(time.monotonic(), url.path, dict(urllib.parse.parse_qsl(url.query)),
                          self.headers,
                          gzip.decompress(body) if self.headers["Content-Encoding"] else body,
                          self.path, self.command)
        answer = next(receiver.answers)
        answer = answer(request) if callable(answer) else answer
        status, headers, content = answer if isinstance(answer, tuple) else (answer, {}, b"")
        request.status = status
        receiver.requests.append(request)
        if status == NEVER:
            self.rfile.read()
        if status in (NEVER, HANG_UP):
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    """An answer is a status, (status, headers, body), NEVER, HANG_UP, or a function giving one."""

    request_queue_size = 64

    def __init__(self, tls=None, port=0):
        super().__init__((HOST, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.requests = []
        self.will_answer(200)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def will_answer(self, *answers):
        """In turn, and the last one from then on."""
        self.answers = itertools.chain(answers, itertools.repeat(answers[-1]))

    def accepted(self):
        return [request for request in self.requests if request.status == 200]

    def handle_error(self, *_):
        pass  # A client that leaves early.

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
