"""Between text and tokens: the GGUF file's tokenizer and chat template, and JSON grammars over them."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import gguf
import llguidance
import numpy as np
from jinja2.sandbox import SandboxedEnvironment
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

_END_TOKENS = ("<|im_end|>", "<|endoftext|>", "<reponame>")
_SPACE = r" |\n{1,2}[ \t]{0,20}"
# What llama.cpp allows around the JSON. Like it, this lets the model split a key into any tokens.
_GRAMMAR = """%llguidance {{"no_forcing": true}}
start: SPACE? SPACE? ("```json" SPACE? body SPACE? "```" | body SPACE?)
SPACE: /{space}/
body: %json {schema}"""


class Vocabulary:
    """`pieces[token]` is a token's bytes, which are empty for a control token."""

    def __init__(self, file: gguf.GGUFReader) -> None:
        names, kinds, merges, end, template = (
            file.fields[f"tokenizer.{name}"].contents()
            for name in (
                "ggml.tokens",
                "ggml.token_type",
                "ggml.merges",
                "ggml.eos_token_id",
                "chat_template",
            )
        )
        ids = {name: token for token, name in enumerate(names)}
        control = {name for name, kind in zip(names, kinds, strict=True) if kind == gguf.TokenType.CONTROL}
        self._tokenizer = Tokenizer(models.BPE(ids, [tuple(merge.split(" ")) for merge in merges]))
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        )
        self._tokenizer.decoder = decoders.ByteLevel()
        self._tokenizer.add_special_tokens(sorted(control))
        self._template = SandboxedEnvironment().from_string(template)
        self._guide = llguidance.LLTokenizer(self._tokenizer.to_str(), eos_token=end)
        self._compiled = lru_cache(256)(self._compile)
        self.ends = frozenset(ids[name] for name in _END_TOKENS)
        self.pieces = [b"" if name in control else self._guide.decode_bytes([ids[name]]) for name in names]

    def prompt(self, messages: Sequence[Mapping[str, str]], *, continued: bool) -> str:
        """A last message that is to be continued is left open."""
        if continued:
            opening = self._template.render(messages=messages[:-1], add_generation_prompt=True)
            return opening + messages[-1]["content"]
        return self._template.render(messages=messages, add_generation_prompt=True)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text).ids

    def matcher(self, schema: Mapping[str, object]) -> llguidance.LLMatcher:
        if "x-guidance" in schema:
            raise ValueError("the schema cannot set x-guidance")
        options = {"whitespace_pattern": _SPACE}
        return self._compiled(json.dumps({**schema, "x-guidance": options})).deep_copy()

    def _compile(self, schema: str) -> llguidance.LLMatcher:
        matcher = llguidance.LLMatcher(self._guide, _GRAMMAR.format(space=_SPACE, schema=schema), log_level=0)
        if matcher.is_error():
            cause = re.split(r"\n +\d+ \|", matcher.get_error())[0]  # it goes on to quote the grammar
            raise ValueError(f"the schema cannot be enforced: {cause}")
        return matcher

    def allowed(self, matcher: llguidance.LLMatcher) -> NDArray[np.uint8]:
        """For each token, whether it may come next."""
        bits = np.frombuffer(matcher.compute_bitmask(), np.uint8)
        return np.unpackbits(bits, count=len(self.pieces), bitorder="little")
