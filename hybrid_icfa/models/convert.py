"""Converts a SmolLM2 checkpoint from safetensors to GGUF, without torch."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert(checkpoint: Path, target: Path, track: Callable[[Sequence[str]], Iterable[str]] = iter) -> None:
    """Write a Q4_0 model. `track` wraps the list of tensors, to show progress."""
    config, tokenizer, tokenizer_config = (json.loads((checkpoint / name).read_bytes()) for name in FILES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    try:
        _add_architecture(writer, config)
        _add_tokenizer(writer, config, tokenizer, tokenizer_config["chat_template"])
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        with safe_open(checkpoint / "model.safetensors", "numpy") as tensors:
            for name in track(tensors.keys()):
                gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
                _add_tensor(writer, gguf_name, tensors.get_tensor(name).astype(np.float32), config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], chat_template: str
) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def _add_tensor(writer: gguf.GGUFWriter, name: str, tensor: NDArray[Any], config: dict[str, Any]) -> None:
    if tensor.ndim == 1:
        writer.add_tensor(name, tensor)
        return
    if "attn_q" in name:
        tensor = _interleave_halves(tensor, config["num_attention_heads"])
    elif "attn_k" in name:
        tensor = _interleave_halves(tensor, config["num_key_value_heads"])
    # The embedding is also the output layer, where four bits would cost the most.
    kind = gguf.GGMLQuantizationType.Q8_0 if "token_embd" in name else gguf.GGMLQuantizationType.Q4_0
    writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)


def _interleave_halves(tensor: NDArray[Any], heads: int) -> NDArray[Any]:
    """Rotary embeddings pair a head's two halves in the checkpoint, and adjacent rows in llama.cpp."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
