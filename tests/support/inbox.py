"""A loopback server that takes the notices of apprise's json:// URLs."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        inbox = self.server
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/hangs":
            inbox.closing.wait()
        works = self.path != "/broken" and not (self.path == "/flaky" and not inbox.failed_once)
        inbox.failed_once |= self.path == "/flaky"
        if works:
            inbox.notices.append(notice | {"path": self.path[1:]})
        with suppress(OSError):
            self.send_response(200 if works else 500)
            self.send_header("Content-Length", "0")
            self.end_headers()


class Inbox(ThreadingHTTPServer):
    """The paths "broken", "flaky" and "hangs" do as they say."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.notices, self.closing, self.failed_once = [], threading.Event(), False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path):
        return f"json://me:hunter2@127.0.0.1:{self.server_port}/{path}"

    def text(self, path):
        return "\n".join(each["message"] for each in self.notices if each["path"] == path)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
