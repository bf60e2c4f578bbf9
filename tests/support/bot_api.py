"""A strict stand-in for Telegram's Bot API on loopback, and a person with a phone.

A request that breaks one of the API's rules is refused as Telegram refuses it, and is also listed
in `violations`.
"""

import email
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.project import wait_for

TOKEN = "123456:stand-in_Token-0123456789abcdefghijk"
BOT = {"id": 123456, "is_bot": True, "first_name": "Loop", "username": "loop_bot"}
PERSON, STRANGER, GROUP = 4242, 666, -1001234
_TEXT = {"chat_id", "text", "entities", "link_preview_options", "reply_markup"}
_PARAMETERS = {
    "getMe": set(),
    "getWebhookInfo": set(),
    "getChat": {"chat_id"},
    "getUpdates": {"offset", "limit", "timeout", "allowed_updates"},
    "sendMessage": _TEXT,
    "editMessageText": _TEXT | {"message_id"},
    "sendDocument": {"chat_id", "document", "caption"},
    "answerCallbackQuery": {"callback_query_id", "text"},
    "setMyCommands": {"commands", "scope"},
}


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.reply = {"ok": False, "error_code": code, "description": description}
        self.reply |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


def buttons(message):
    return [
        each for row in message.get("reply_markup", {}).get("inline_keyboard", []) for each in row
    ]


def quoted(message):
    """The text of a message's code blocks."""
    wide = message["text"].encode("utf-16-le")
    spans = [
        (e["offset"], e["offset"] + e["length"]) for e in message["entities"] if e["type"] == "pre"
    ]
    return "".join(wide[start * 2 : end * 2].decode("utf-16-le") for start, end in spans)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.now())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        _, bot, method = self.path.split("/")
        try:
            reply = {"ok": True, "result": self.server.serve(bot, method, self._parameters(body))}
        except Refusal as refusal:
            reply = refusal.reply
        data, code = json.dumps(reply).encode(), reply.get("error_code", 200)
        if code == 502:
            data = f"<html>Bad gateway for {self.path}</html>".encode()
        with suppress(OSError):
            self.send_response(code)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def _parameters(self, body):
        kind = self.headers["Content-Type"]
        if kind == "application/json":
            return json.loads(body)
        form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
        return {
            part.get_param("name", header="content-disposition"): part.get_payload(
                decode=True
            ).decode()
            for part in form.get_payload()
        }


class BotApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "TELEGRAM_API_URL": self.url,
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_CHAT_ID": str(PERSON),
        }
        self.messages, self.calls, self.violations = [], [], []  # `messages` are the bot's
        self.unconfirmed, self.acknowledged = [], {}
        self.conflicts = 0  # polls that were cut off by another
        self.down, self.webhook, self.clock_ahead = False, "", 0
        self.refusals = {}  # by method, for as long as they are here
        self._throttled, self._not_before = {}, {}
        self._changed = threading.Condition()
        self._number, self._poll, self._taps = 100, None, set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.set_down(True)
        self.shutdown()
        self.server_close()

    def now(self):
        return int(time.time() + self.clock_ahead)

    def set_down(self, down):
        with self._changed:
            self.down = down
            self._changed.notify_all()

    def throttle(self, method, seconds):
        """Answer the next such call with 429."""
        self._throttled[method] = seconds

    def serve(self, bot, method, given):
        with self._changed:
            self.calls.append(method)
            if self.down:
                raise Refusal(502, "Bad Gateway")
            if bot != f"bot{TOKEN}":
                raise Refusal(401, "Unauthorized")
            if method in self.refusals:
                raise self.refusals[method]
            self._require(method in _PARAMETERS, f"no method {method}")
            self._require(given.keys() <= _PARAMETERS[method], f"parameters {list(given)}")
            self._require(time.monotonic() >= self._not_before.get(method, 0), "before retry_after")
            if wait := self._throttled.pop(method, 0):
                self._not_before[method] = time.monotonic() + wait
                raise Refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
            if str(given.get("chat_id", PERSON)) not in (str(PERSON), str(GROUP)):
                raise Refusal(400, "Bad Request: chat not found")
            return json.loads(json.dumps(getattr(self, f"_{method}")(**given)))

    def _require(self, holds, what):
        if not holds:
            self.violations.append(what)
            raise Refusal(400, f"Bad Request: {what}")

    def _getMe(self):
        return BOT

    def _getWebhookInfo(self):
        return {"url": self.webhook}

    def _getChat(self, chat_id):
        return {"id": int(chat_id), "type": "private" if int(chat_id) > 0 else "supergroup"}

    def _setMyCommands(self, commands, scope):
        for each in commands:
            self._require(each["command"].islower(), "command is invalid")
            self._require(1 <= len(each["description"]) <= 256, "command description is invalid")
        return True

    def _getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=()):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self.unconfirmed = [each for each in self.unconfirmed if each["update_id"] >= offset]
        this = self._poll = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self.unconfirmed or self._poll is not this or self.down, timeout
        )
        if self.down:
            raise Refusal(502, "Bad Gateway")
        if self._poll is not this:
            self.conflicts += 1
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.unconfirmed[:limit]

    def _content(self, text, entities=(), link_preview_options=None, reply_markup=None):
        self._require(text.strip(), "message text is empty")
        self._require(units(text) <= 4096, "message is too long")
        for entity in entities:
            end = entity["offset"] + entity["length"]
            self._require(entity["length"] > 0 and end <= units(text.rstrip()), "bad entity")
        content = {"text": text, "entities": list(entities)}
        for button in buttons({"reply_markup": reply_markup or {}}):
            self._require(button["text"], "button text is empty")
            self._require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
            content["reply_markup"] = reply_markup  # only inline keyboards stay with a message
        return content

    def _message(self, chat, sender, **content):
        self._number += 1
        fields = {"message_id": self._number, "date": self.now(), "from": sender}
        return fields | {"chat": self._getChat(chat)} | content

    def _sendMessage(self, chat_id, **given):
        self.messages.append(self._message(chat_id, BOT, **self._content(**given)))
        return self.messages[-1]

    def _sendDocument(self, chat_id, document, caption):
        self._require(document and units(caption) <= 1024, "bad document")
        self.messages.append(self._message(chat_id, BOT, caption=caption, document=document))
        return self.messages[-1]

    def _editMessageText(self, chat_id, message_id, **given):
        found = [n for n, each in enumerate(self.messages) if each["message_id"] == message_id]
        self._require(found, "message to edit not found")
        old = self.messages[found[0]]
        new = {k: v for k, v in old.items() if k != "reply_markup"} | self._content(**given)
        self._require(new != old, "message is not modified")
        self.messages[found[0]] = new
        return new

    def _answerCallbackQuery(self, callback_query_id, text=""):
        self._require(callback_query_id in self._taps, "query is too old or its ID is invalid")
        self._require(len(text) <= 200, "MESSAGE_TOO_LONG")
        self._taps.remove(callback_query_id)
        self.acknowledged[callback_query_id] = text
        return True

    # The person's side.

    def push(self, **update):
        with self._changed:
            self._number += 1
            self.unconfirmed.append({"update_id": self._number, **update})
            self._changed.notify_all()

    def write(self, text, *, reply_to=None, user=PERSON, chat=PERSON):
        with self._changed:
            message = self._message(chat, {"id": user, "first_name": f"user{user}"}, text=text)
        self.push(message=message | ({"reply_to_message": reply_to} if reply_to else {}))

    def tap(self, message, label, *, user=PERSON):
        """Gives the words that the bot acknowledges it with."""
        data = next(each for each in buttons(message) if each["text"] == label)["callback_data"]
        with self._changed:
            self._number += 1
            self._taps.add(name := f"tap{self._number}")
        sender = {"id": user, "first_name": f"user{user}"}
        self.push(callback_query={"id": name, "from": sender, "message": message, "data": data})
        wait_for(lambda: name in self.acknowledged)
        return self.acknowledged[name]

    def said(self, words, since=0):
        """Wait for a message with these words."""
        return wait_for(
            lambda: next((m for m in self.messages[since:] if words in m.get("text", "")), None)
        )

    def question(self, words=""):
        """Wait for a message with these words that still has its buttons."""
        return wait_for(
            lambda: next((m for m in self.messages if buttons(m) and words in m["text"]), None)
        )

    def ask(self, text, **options):
        """Write, and give the bot's next reply."""
        count = len(self.messages)
        self.write(text, **options)
        return self.said("", count)["text"]

    @property
    def transcript(self):
        return "\n".join(message.get("text", "") for message in self.messages)


def serving(project):
    """A fixture's body: the project's bot, which must have seen no rule broken."""
    api = BotApi()
    project.env |= api.env
    yield api
    api.close()
    assert not api.violations
