"""Turns SmolLM2 safetensors into GGUF, without torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")

_Q8 = gguf.GGMLQuantizationType.Q8_0
_SMOLLM_SPLITTING = [
    {"type": "Digits", "individual_digits": True},
    {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
]


def why_unsupported(folder: Path) -> str | None:
    """Why the model described in a folder cannot be converted, if it cannot.

    A similar model would convert without an error and then write nonsense, so the test is strict.
    """
    config, tokenizer, tokenizer_config = _description(folder)
    if config.get("architectures") != ["LlamaForCausalLM"]:
        return f"its architecture is {', '.join(config.get('architectures') or ['not stated'])}"
    if any(config.get(key) for key in ("rope_scaling", "attention_bias", "quantization_config")):
        return "it is a variant of Llama with scaled positions, biases or quantized weights"
    if (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") != _SMOLLM_SPLITTING:
        return "its tokenizer is not SmolLM2's"
    if not isinstance(tokenizer_config.get("chat_template"), str):
        return "it has no chat template"
    return None


def convert(folder: Path, target: Path) -> None:
    config, tokenizer, tokenizer_config = _description(folder)
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, tokenizer)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(tokenizer_config["chat_template"])
    for shard in sorted(folder.glob("model*.safetensors")):
        _add_weights(writer, config, SafetensorsLocal(shard).tensors)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _description(folder: Path) -> list[dict[str, Any]]:
    return [json.loads((folder / name).read_bytes()) for name in DESCRIPTION_FILES]


def _add_shape(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Mapping[str, Any]) -> None:
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    control = {token["content"] for token in added if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])


def _add_weights(
    writer: gguf.GGUFWriter, config: Mapping[str, Any], tensors: Mapping[str, LocalTensor]
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors.items():
        values = _floats(tensor)
        if heads := rotated.get(name.split(".")[-2]):
            # Transformers keeps a head's two rotary halves apart; llama.cpp interleaves them.
            halves = values.reshape(heads, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if renamed is None:
            raise ValueError(f"it has an unknown tensor, {name}")
        if values.ndim == 1:
            writer.add_tensor(renamed, values)
        else:
            writer.add_tensor(renamed, gguf.quantize(values, _Q8), raw_dtype=_Q8)


def _floats(tensor: LocalTensor) -> NDArray[np.float32]:
    raw = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
    return gguf.dequantize(raw, gguf.GGMLQuantizationType[tensor.dtype])
