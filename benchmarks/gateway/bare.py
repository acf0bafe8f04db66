"""Unary calls at their best: a server that holds the engine's pipes itself, with no host and no checks."""

import json
import multiprocessing
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.queues import Queue
from pathlib import Path

import grpc

Handler = Callable[[bytes, Callable[[str], dict]], bytes]
"""Answers a request, given a function that sends the engine a line and returns its answer."""


@contextmanager
def bare_server(engine: Path, handler: Handler) -> Iterator[Callable[[bytes], bytes]]:
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    server = context.Process(target=_serve, args=(engine, handler, ports), daemon=True)
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{ports.get(timeout=60)}") as channel:
            grpc.channel_ready_future(channel).result(60)
            yield channel.unary_unary("/Bare/Call")
    finally:
        server.terminate()


def _serve(engine_path: Path, handler: Handler, ports: "Queue[int]") -> None:
    engine = subprocess.Popen(
        [engine_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    )
    answers = (json.loads(line) for line in engine.stdout if line.startswith("{"))
    next(answers)

    def ask(line: str) -> dict:
        engine.stdin.write(line + "\n")
        return next(answers)

    method = grpc.unary_unary_rpc_method_handler(lambda request, _: handler(request, ask))
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Bare", {"Call": method})]
    )
    ports.put(server.add_insecure_port("127.0.0.1:0"))
    server.start()
    server.wait_for_termination()
