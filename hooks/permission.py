"""Claude Code's permission hook: hands the call to the running tui-loop and prints its answer.

Usage: permission.py SOCKET SESSION, with the hook's JSON on stdin. Every fault exits 2, which
denies the call. It runs twice for each tool call, so it imports as little as it can.
"""

import _socket
import sys

ANSWER_START = b'{"hookSpecificOutput":'
LONGEST_WAIT = 86000  # seconds; just under the time that Claude Code gives the hook


def ask(address: str, session: str, call: bytes) -> bytes:
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    link.settimeout(LONGEST_WAIT)
    link.connect(address)
    link.sendall(b"%s %d\n%s" % (session.encode(), len(call), call))
    answer = b""
    while chunk := link.recv(65536):
        answer += chunk
    if not (answer.startswith(ANSWER_START) and answer.endswith(b"}\n")):
        raise ValueError("the answer makes no sense")
    return answer


def main() -> int:
    try:
        sys.stdout.buffer.write(ask(sys.argv[1], sys.argv[2], sys.stdin.buffer.read()))
        sys.stdout.buffer.flush()
    except BaseException as error:
        sys.stderr.write(f"Denied: tui-loop's permission gate did not answer ({error!r}).\n")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
