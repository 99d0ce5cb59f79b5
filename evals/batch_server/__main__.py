"""Serves a SmolLM2 GGUF file on loopback. It needs AVX2, gcc, tokenizers<1 and llguidance."""

import argparse
import asyncio
import gc
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from aiohttp import web

from evals.batch_server.api import Api
from evals.batch_server.engine import Engine
from evals.batch_server.network import Network
from evals.batch_server.vocabulary import Vocabulary


class Reader(gguf.GGUFReader):
    def _get(self, *arguments: Any, **options: Any) -> Any:
        self.data = np.asarray(self.data)  # slicing a memmap for each token would be most of the start
        return super()._get(*arguments, **options)


async def serve(model: Path, port: int, context: int, cache_gb: float, prefill: bool) -> None:
    file = Reader(model)
    vocabulary = Vocabulary(file)
    network = Network(file, context, cache_gb * 1e9)
    engine = Engine(network, vocabulary)
    api = Api(model.stem, engine, vocabulary, prefill=prefill)
    runner = web.AppRunner(api.app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=8192).start()
    gc.freeze()  # or every full collection would walk the vocabulary
    print(f"Serving {model.stem} at http://127.0.0.1:{port}/v1", flush=True)
    await engine.run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m evals.batch_server", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--context", type=int, default=8192, help="the most tokens in one sequence")
    parser.add_argument("--cache-gb", type=float, default=4, help="memory for all sequences together")
    parser.add_argument(
        "--no-prefill", dest="prefill", action="store_false", help="never continue a message, like OpenAI"
    )
    asyncio.run(serve(**vars(parser.parse_args())))
