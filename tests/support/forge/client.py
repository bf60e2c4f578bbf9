"""`gh api` and `glab api` for the quick tests, which install no CLI. It only carries a request.

`make test-forges` uses the real ones. Arguments: the port, the token, and then the CLI's own.
"""

import socket
import sys


def main(port, token, command, *words):
    if command != "api":
        sys.exit(f"unknown command: {command}")
    host, method = (words[words.index(flag) + 1] for flag in ("--hostname", "--method"))
    body = sys.stdin.buffer.read() if "--input" in words else b""
    path = f"/api/{'v4' if 'gitlab' in host else 'v3'}/{words[-1]}"
    while True:
        head = (
            f"{method} {path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: token {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", int(port))) as connection:
            connection.sendall(head.encode() + body)
            answer = connection.makefile("rb").read()
        status = int(answer.split()[1])
        if status != 302:
            sys.stdout.buffer.write(answer)
            sys.exit(status >= 400)
        path = answer.partition(b"Location: ")[2].split()[0].decode()


if __name__ == "__main__":
    main(*sys.argv[1:])
