"""The model that the probe gives an engine: it records each request and makes scripted calls."""

import json
import re
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

MODEL = "probe-model"
REPLY = "ok"
AGENT_ID = re.compile(r'agent_id\\":\\"([\w-]+)')

Json = dict[str, Any]


class Call(NamedTuple):
    """A tool call for the mock to make. `arguments` is JSON text."""

    tool: str
    arguments: str


# Wire formats. Each one returns the stream events of a turn: the tool call, or else REPLY.


def anthropic_turn(call: Call | None, uid: int) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": REPLY}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uid}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call.arguments}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uid}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "usage": usage,
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
        },
        {"type": "message_stop"},
    ]


def gemini_turn(call: Call | None, uid: int) -> list[Json]:
    part: Json = {"text": REPLY}
    if call:
        part = {"functionCall": {"name": call.tool, "args": json.loads(call.arguments)}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


def responses_turn(call: Call | None, uid: int) -> list[Json]:
    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": REPLY}],
    }
    if call:
        namespace, _, name = call.tool.rpartition(".")
        item = {
            "type": "function_call",
            "call_id": f"call_{uid}",
            "name": name,
            "namespace": namespace or None,
            "arguments": call.arguments,
        }
    return [
        {"type": "response.created", "response": {"id": f"resp_{uid}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{uid}"}},
    ]


def chat_turn(call: Call | None, uid: int) -> list[Json]:
    delta: Json = {"role": "assistant", "content": REPLY}
    if call:
        delta = {
            "role": "assistant",
            "tool_calls": [
                {
                    "index": 0,
                    "id": f"call_{uid}",
                    "type": "function",
                    "function": {"name": call.tool, "arguments": call.arguments},
                }
            ],
        }
    steps: list[tuple[Json, str | None]] = [(delta, None), ({}, "tool_calls" if call else "stop")]
    return [
        {
            "id": f"chat_{uid}",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": MODEL,
            "choices": [{"index": 0, "delta": step, "finish_reason": reason}],
        }
        for step, reason in steps
    ]


TURNS: dict[str, Callable[[Call | None, int], list[Json]]] = {
    "/messages": anthropic_turn,
    ":streamGenerateContent": gemini_turn,
    "/responses": responses_turn,
    "/chat/completions": chat_turn,
}


class MockServer(ThreadingHTTPServer):
    """A model on loopback that records each request and makes calls in order.

    A request gets the next call under the first key of `calls` that it holds. The last key is "".
    """

    def __init__(self, calls: dict[str, list[Call]]) -> None:
        super().__init__(("127.0.0.1", 0), Mock)
        self.calls = calls
        self.lock = threading.Lock()
        self.requests: list[Json] = []
        self.turns = 0


class Mock(BaseHTTPRequestHandler):
    server: MockServer

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        path = self.path.partition("?")[0]
        turn = next((turn for suffix, turn in TURNS.items() if path.endswith(suffix)), None)
        server = self.server
        with server.lock:
            server.requests.append({"path": path, "body": body})
            if turn is None or not isinstance(body, dict):
                self.send_error(404)
                return
            server.turns += 1
            calls = next(calls for marker, calls in server.calls.items() if marker in text)
            call = calls.pop(0) if calls and body.get("tools") else None
            if call and (started := AGENT_ID.findall(text)):
                call = Call(call.tool, call.arguments.replace("{agent}", started[-1]))
            events = turn(call, server.turns)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        payload = (stream + ("data: [DONE]\n\n" if turn is chat_turn else "")).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: object) -> None:
        pass
