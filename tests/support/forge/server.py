"""The stand-in's server. It is also the proxy through which a real CLI reaches its two hosts.

It answers every request itself, and connects to nothing.
"""

import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.forge import github, gitlab
from tests.support.forge.routes import Request
from tests.support.forge.world import TOKEN, Refused

HOSTS = {"github": github.HOST, "gitlab": gitlab.HOST}
_APIS = {github.HOST: github.GitHub, gitlab.HOST: gitlab.GitLab}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        if self.path.partition(":")[0] not in _APIS:
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as secured:
            Handler(secured, self.client_address, self.server)
        self.close_connection = True

    def do_GET(self):
        address, world = urlsplit(self.path), self.server.world
        kind = _APIS[self.headers["Host"]]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "chunked" in self.headers.get("Transfer-Encoding", ""):
            body = self.chunks()
        path = re.sub(f"^{kind.prefix}", "", address.path)
        query = dict(parse_qsl(address.query))
        request = Request(self.command, path, query, json.loads(body or "{}"))
        try:
            with world.lock:
                status, answer = 200, self.answer(kind(world, request), bool(body))
        except Refused as refused:
            status, answer = refused.status, {"message": refused.message}
        is_text = answer is None or isinstance(answer, str)
        data = ((answer or "") if is_text else json.dumps(answer)).encode()
        self.send_response(204 if answer is None else status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        for name, value in (request.headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_GET

    def chunks(self):
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, api, has_body):
        world, line = api.world, f"{api.request.method} {api.request.path}"
        world.requests.append(line)
        login = self.headers.get("Authorization") or self.headers.get("Private-Token", "")
        if not login.endswith(TOKEN):
            raise Refused(401, "Bad credentials")
        if has_body and "application/json" not in self.headers.get("Content-Type", ""):
            raise Refused(415, "The provided content-type is not supported.")
        if any(re.search(pattern, line) for pattern in world.failing):
            raise Refused(502, "Bad Gateway")
        if world.limited:
            world.limited -= 1
            return api.rate_limit()
        world.advance()
        return api.answer()


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), Handler)
        self.world, self.tls = world, None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def variables_for_real_clis(self, folder):
        """Make a certificate in the folder. Return what leads gh and glab only here."""
        certificate, key = folder / "forge.crt", folder / "forge.key"
        names = ",".join(f"DNS:{host}" for host in _APIS)
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        more = ["-subj", "/CN=stand-in", "-addext", f"subjectAltName={names}"]
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([*command.split(), *more, *files], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        proxy = f"http://127.0.0.1:{self.server_port}"
        return {
            "HTTPS_PROXY": proxy,
            "HTTP_PROXY": proxy,
            "SSL_CERT_FILE": str(certificate),
            "GH_ENTERPRISE_TOKEN": TOKEN,
            "GITLAB_TOKEN": TOKEN,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "0",
            "GLAB_CHECK_UPDATE": "false",
            "GLAB_SEND_TELEMETRY": "false",
        }
