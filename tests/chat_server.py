"""A stand-in for a server of language models, on loopback. It can be made to misbehave."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """Answers each item with the class that `answer` gives for its cells.

    `faults` maps an item's text to what happens to its first requests, in order. Each fault is a
    status, or one of the names that `_Handler.do_POST` knows.
    """

    def __init__(self, answer, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.faults, self.retry_after = answer, {}, "0.01"
        self.requests, self.keys = [], set()
        self.released = threading.Event()  # ends every stall
        self.endpoint = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    @property
    def items(self):
        """The item of each request so far."""
        return [json.loads(request["messages"][-1]["content"]) for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, key = self.server, self.headers["Authorization"]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send(404, {"error": {"message": "Not found"}})
        server.requests.append(request)
        server.keys.add(key)
        item = json.loads(request["messages"][-1]["content"])
        faults = server.faults.get(item.get("text"))
        fault = faults.pop(0) if faults else None
        message, finish = {"content": json.dumps({"label": server.answer(item)})}, "stop"
        match fault:
            case int():  # like some real servers, it repeats the key
                return self.send(fault, {"error": {"message": f"No, with {key}."}})
            case "no credit":
                return self.send(429, {"error": {"message": "Pay.", "code": "insufficient_quota"}})
            case "stall":
                return server.released.wait()
            case "hang up":
                return None
            case "no completion":
                return self.send(200, {"status": "ok"})
            case "length":
                message["content"], finish = message["content"][:-3], "length"
            case "refusal":
                message = {"content": None, "refusal": "I cannot help with that."}
            case "prose":
                message["content"] = f"I think that it is {server.answer(item)}."
            case "other class":
                message["content"] = '{"label": "something else"}'
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        completion = {"choices": [choice], "usage": {"total_tokens": 10}}
        return self.send(200, completion, broken_off=fault == "broken off")

    def send(self, status, reply, broken_off=False):
        body = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            if status == 429:
                self.send_header("Retry-After", self.server.retry_after)
            if status == 307:
                self.send_header("Location", "/v1/chat/completions")
            self.end_headers()
            self.wfile.write(body[:20] if broken_off else body)

    def log_message(self, *message):
        pass
