"""A loopback chat server, and a way to run an own strategy against it through the harness."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hybrid_icfa import OpenAIModel, scorers
from hybrid_icfa.evaluation import evaluate, read_run
from hybrid_icfa.evaluation.tasks.checking import checked_problem

KEY = "key-of-the-test-server"
PROBLEM = checked_problem("pets", "Write about pets.", [scorers.keywords(["dog", "cat"])])


def completion(text, finish="stop", prompt_tokens=40, **choice):
    return {
        "id": "reply",
        "model": "fake",
        "choices": [
            {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish, **choice}
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": 10,
            "total_tokens": prompt_tokens + 10,
        },
    }


def prefill_of(body):
    last = body["messages"][-1]
    return last["content"] if last["role"] == "assistant" else ""


@contextmanager
def serving(reply, bodies):
    """`reply(body)` gives a completion, or the status of a failure."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            answer = reply(body) if self.headers["Authorization"] == f"Bearer {KEY}" else 401
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield OpenAIModel("fake", base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key=KEY)
        finally:
            server.shutdown()


def attempt(strategy, reply, out):
    """The stored attempt at `PROBLEM`, and the bodies that the server was sent."""
    with serving(reply, bodies := []) as model:
        evaluate([PROBLEM], {"method": strategy}, model=model, out=out, task="pets")
    (only,) = read_run(out)[1]
    return only, bodies
