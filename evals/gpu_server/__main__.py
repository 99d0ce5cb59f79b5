"""Serves a SmolLM2 GGUF file on loopback. It needs torch, triton, aiohttp, tokenizers and llguidance."""

import argparse
import asyncio
import gc
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from aiohttp import web

from evals.gpu_server.api import Api
from evals.gpu_server.engine import Engine
from evals.gpu_server.network import Network
from evals.gpu_server.vocabulary import Vocabulary


class _Reader(gguf.GGUFReader):
    def _get(self, *arguments: Any, **options: Any) -> Any:
        self.data = np.asarray(self.data)  # slicing a memmap for each token would be most of the start
        return super()._get(*arguments, **options)


async def serve(model: Path, port: int, context: int, cache_gb: float, eager: bool) -> None:
    file = _Reader(model)
    vocabulary = Vocabulary(file)
    network = Network(file, "cuda" if torch.cuda.is_available() else "cpu", context, cache_gb * 1e9)
    if network.device == "cuda" and not eager:
        network.record_graphs()
    engine = Engine(network, vocabulary)
    runner = web.AppRunner(Api(model.stem, engine, vocabulary).app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=8192).start()
    gc.freeze()  # or every full collection would walk the vocabulary
    print(f"Serving {model.stem} on {network.device} at http://127.0.0.1:{port}/v1", flush=True)
    await engine.run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m evals.gpu_server", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--context", type=int, default=8192, help="the most tokens in one sequence")
    parser.add_argument("--cache-gb", type=float, default=30, help="memory for all sequences together")
    parser.add_argument("--eager", action="store_true", help="do without CUDA graphs")
    torch.set_num_threads(1)
    asyncio.run(serve(**vars(parser.parse_args())))
