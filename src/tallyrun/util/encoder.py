"""Texts as vectors that are close when the meanings are. Importing this needs the `search` extra.

It runs a sentence-transformers BERT model in NumPy, as PyTorch would add gigabytes to an install.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer, Truncation

from tallyrun.util.text import printable

Vectors = NDArray[np.float32]

MOST_TOKENS = 128  # of a text, as in the model's training
_BATCH_TOKENS = 1024
_WORDS = "embeddings.word_embeddings.weight"


class Encoder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name  # vectors of different models cannot be compared
        self._config = json.loads((folder / "config.json").read_text("utf-8"))
        if self._config["model_type"] != "bert":
            raise ValueError("it is not a BERT model")
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._lock, self._threads = threading.Lock(), ThreadpoolController()
        file: Any = safe_open(folder / "model.safetensors", "np")
        self._words = file.get_slice(_WORDS)  # four fifths of the file, so it stays on disk
        self._weights = {it: file.get_tensor(it) for it in set(file.keys()) - {_WORDS}}

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text, so that a dot product is a cosine."""
        tokens = [self._tokens(it) for it in texts]
        by_length = defaultdict(list)  # texts of one length need no padding
        for n, ids in enumerate(tokens):
            by_length[len(ids)].append(n)
        vectors = np.empty((len(texts), self._config["hidden_size"]), np.float32)
        for length, rows in by_length.items():
            for start in range(0, len(rows), size := _BATCH_TOKENS // length):
                batch = rows[start : start + size]
                # On a busy machine, BLAS's threads spend ten times the work waiting for each other.
                with self._lock, self._threads.limit(limits=1):
                    vectors[batch] = self._run([tokens[n] for n in batch])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(printable(text[: MOST_TOKENS * 20])).ids)

    def _run(self, batch: list[list[int]]) -> Vectors:
        x = np.array([[self._words[it : it + 1][0] for it in ids] for ids in batch])
        x += self._weights["embeddings.position_embeddings.weight"][: x.shape[1]]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normalize("embeddings", x)
        for n in range(self._config["num_hidden_layers"]):
            at = f"encoder.layer.{n}"
            x = self._output(f"{at}.attention.output", self._attend(f"{at}.attention.self", x), x)
            x = self._output(f"{at}.output", _gelu(self._dense(f"{at}.intermediate.dense", x)), x)
        pooled: Vectors = x.mean(axis=1)
        return pooled

    def _attend(self, at: str, x: Vectors) -> Vectors:
        shape = (*x.shape[:2], self._config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(f"{at}.{it}", x).reshape(shape).swapaxes(1, 2)
            for it in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Vectors = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def _output(self, at: str, x: Vectors, residual: Vectors) -> Vectors:
        return self._normalize(at, self._dense(f"{at}.dense", x) + residual)

    def _dense(self, at: str, x: Vectors) -> Vectors:
        rows: Vectors = x.reshape(-1, x.shape[-1]) @ self._weights[f"{at}.weight"].T
        rows += self._weights[f"{at}.bias"]
        return rows.reshape(*x.shape[:2], -1)

    def _normalize(self, at: str, x: Vectors) -> Vectors:
        """In place."""
        x -= x.mean(axis=-1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        x *= self._weights[f"{at}.LayerNorm.weight"]
        x += self._weights[f"{at}.LayerNorm.bias"]
        return x


def _gelu(x: Vectors) -> Vectors:
    """The usual approximation, as NumPy has no error function."""
    gate = 1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))
    return cast(Vectors, 0.5 * x * gate)
