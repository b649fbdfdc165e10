"""A loopback HTTPS imitation of Notion, whose rows are made up as they are asked for."""

import json
import ssl
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

CAP = 10_000
SCOPES = ["general", "billing", *(f"team-{number}" for number in range(8))]
START = datetime(2020, 1, 1, tzinfo=UTC)
STEP = timedelta(minutes=20)
PROSE = "Each service keeps its own ledger, and settles with the others through events. "
STYLES = dict.fromkeys(["bold", "italic", "strikethrough", "underline", "code"], False)
OPENSSL_CONFIG = """\
[req]
prompt = no
distinguished_name = name
x509_extensions = extensions
[name]
CN = 127.0.0.1
[extensions]
basicConstraints = CA:FALSE
subjectAltName = IP:127.0.0.1
"""


def text(content: str) -> list[Json]:
    run = {"type": "text", "text": {"content": content, "link": None}, "annotations": STYLES}
    return [{**run, "plain_text": content, "href": None}]


class Database(NamedTuple):
    """Its id says what it holds, so the server needs no state."""

    is_decisions: bool
    rows: int

    @classmethod
    def parse(cls, name: str) -> "Database":
        _, is_decisions, _, _, _, rows = uuid.UUID(name).fields
        return cls(bool(is_decisions), rows)

    def id(self, row: int = -1) -> str:
        return str(uuid.UUID(fields=(row + 1, self.is_decisions, 0, 0, 0, self.rows)))

    def properties(self, row: int) -> Json:
        """A sound log: in each scope, every fourth decision is superseded by the next."""
        turn, scope = divmod(row, len(SCOPES))
        values: dict[str, tuple[str, object]] = {
            "Name": ("title", text(f"Record {row} about the ledger")),
            "Date": ("date", {"start": (START + row * STEP).isoformat(), "end": None}),
            "Scope": ("select", {"name": SCOPES[scope]}),
        }
        if self.is_decisions:
            earlier, later = row - len(SCOPES), row + len(SCOPES)
            is_superseded, supersedes = turn % 4 == 0 and later < self.rows, turn % 4 == 1
            values |= {
                "Status": ("select", {"name": "Superseded" if is_superseded else "Active"}),
                "Topic": ("rich_text", text(f"topic-{earlier if supersedes else row}")),
                "Decision": ("rich_text", text(PROSE * 2)),
                "Rationale": ("rich_text", text(PROSE)),
                "Supersedes": ("relation", [{"id": self.id(earlier)}] if supersedes else []),
                "SupersededBy": ("relation", [{"id": self.id(later)}] if is_superseded else []),
                "Kind": ("select", {"name": "projection"} if turn % 4 == 3 else None),
                "Source": ("relation", [{"id": self.id(earlier)}] if turn % 4 == 3 else []),
            }
        else:
            values["Summary"] = ("rich_text", text(f"Change {row}. {PROSE * 2}"))
        return {
            name: {"id": name, "type": kind, kind: value} for name, (kind, value) in values.items()
        }

    def page(self, row: int) -> Json:
        return {
            "object": "page",
            "id": self.id(row),
            "url": f"https://app.notion.com/p/{self.id(row)}",
            "created_time": (START + row * STEP).isoformat(),
            "properties": self.properties(row),
        }

    def query(self, body: Json) -> Json:
        # No row is ever edited, so a bound on either time is one on the row's number.
        filters = body["filter"].get("and", [body["filter"]]) if "filter" in body else []
        bounds = (each[each["timestamp"]]["on_or_after"].replace("Z", "+00:00") for each in filters)
        first = max((-((START - datetime.fromisoformat(at)) // STEP) for at in bounds), default=0)
        end = min(self.rows, first + CAP)
        start = int(body.get("start_cursor", first))
        stop = min(end, start + body["page_size"])
        return {
            "results": [self.page(row) for row in range(start, stop)],
            "has_more": stop < end,
            "next_cursor": str(stop) if stop < end else None,
            "request_status": {"type": "incomplete" if stop == end < self.rows else "complete"},
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def database(self) -> Database:
        return Database.parse(self.path.split("/")[3])

    def do_GET(self) -> None:
        if self.path.startswith("/v1/databases/"):
            self.reply({"data_sources": [{"id": self.database.id(), "name": "Rows"}]})
        else:
            self.reply({"properties": self.database.properties(0)})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(self.database.query(json.loads(body)))

    def reply(self, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve(folder: Path) -> Iterator[dict[str, str]]:
    """Serve until the block ends. Yields the environment that leads agent-ctx here."""
    config, key, certificate = (folder / name for name in ("openssl.cnf", "key.pem", "cert.pem"))
    config.write_text(OPENSSL_CONFIG)
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    files = ["-config", str(config), "-keyout", str(key), "-out", str(certificate)]
    subprocess.run([*request, *files], capture_output=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "NOTION_API_URL": f"https://127.0.0.1:{server.server_port}",
                "NOTION_TOKEN": "ntn_made_up_for_the_benchmark",
                "NOTION_RATE": "100000",
                "SSL_CERT_FILE": str(certificate),
            }
        finally:
            server.shutdown()
