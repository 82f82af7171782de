"""Checkpoints of the published sizes whose tensors are holes in sparse files, and so take no time or disk.

Each starts as a tiny checkpoint, whose tokenizer it keeps.
"""

import json
import struct

import torch

from tests.support import judges, omnivoice, qwen3, tiny_models, voxcpm

DTYPES = {"I64": torch.int64, "F32": torch.float32, "I32": torch.int32, "BF16": torch.bfloat16}
DTYPES |= {"F16": torch.float16, "BOOL": torch.bool}
"""In the order in which safetensors lays them out."""
VOXCPM_TOKENS, OMNIVOICE_TOKENS, WHISPER_TOKENS = 73_448, 151_676, 51_866


def write_tensors(path, tensors, **metadata):
    """The header is the one that safetensors would write, so the file's size is too."""
    header, end = {"__metadata__": metadata} if metadata else {}, 0
    for dtype_name, dtype in DTYPES.items():
        for name in sorted(name for name, tensor in tensors.items() if tensor.dtype == dtype):
            start, end = end, end + tensors[name].nbytes
            header[name] = {"dtype": dtype_name, "shape": tensors[name].shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)


def write_qwen3(folder, size=qwen3.SIZES["full"]):
    qwen3.write_qwen3(folder)
    with torch.device("meta"):
        halves = qwen3.model_tensors(size), qwen3.codec_tensors(size)
    for part, config, tensors in zip(("", "speech_tokenizer"), qwen3.configs(size), halves, strict=True):
        (folder / part / "config.json").write_text(json.dumps(config))
        write_tensors(folder / part / "model.safetensors", tensors)
    return folder


def write_voxcpm(folder):
    size = voxcpm.SIZES["full"]
    config = voxcpm.config_of(size, {"vocab_size": VOXCPM_TOKENS})
    (voxcpm.write_voxcpm(folder) / "audiovae.pth").unlink()
    (folder / "config.json").write_text(json.dumps(config))
    with torch.device("meta"):
        model = voxcpm.model_tensors(size, torch.bfloat16)
        model.normal("base_lm.embed_tokens.weight", VOXCPM_TOKENS, config["lm_config"]["hidden_size"])
        write_tensors(folder / "model.safetensors", model)
        write_tensors(folder / "audiovae.safetensors", voxcpm.vae_tensors(size))
    return folder


def write_omnivoice(folder):
    backbone, widths, semantic = omnivoice.SIZES["full"]
    config = json.loads((omnivoice.write_omnivoice(folder) / "config.json").read_bytes())
    config["llm_config"] |= backbone | {"vocab_size": OMNIVOICE_TOKENS}
    (folder / "config.json").write_text(json.dumps(config))
    with torch.device("meta"):
        write_tensors(folder / "model.safetensors", omnivoice.model_tensors(backbone, OMNIVOICE_TOKENS))
        codec = omnivoice.new_codec(*widths, semantic)
    codec.config.save_pretrained(folder / "audio_tokenizer")
    write_tensors(folder / "audio_tokenizer/model.safetensors", codec.state_dict(), format="pt")
    return folder


def write_f5(folder):
    """F5 v1 Base, with its vocoder."""
    symbols = tiny_models.base_symbols()
    tiny_models.write_vocos(tiny_models.write_f5(folder, symbols=symbols), 0, 512, 1536, 8)
    sizes = {"dim": 1024, "depth": 22, "heads": 16, "dim_head": 64, "text_dim": 512, "conv_layers": 4}
    with torch.device("meta"):
        network = tiny_models.new_f5_network(len(symbols), **sizes)
        counters = {"initted": torch.tensor(True), "step": torch.tensor(0)}
    tensors = network.state_dict(prefix="ema_model.transformer.") | counters
    write_tensors(folder / "model.safetensors", tensors)
    return folder


def write_whisper(folder, size="full"):
    tiny = json.loads((judges.write_whisper(folder, "tiny") / "config.json").read_bytes())
    tokens = {name: value for name, value in tiny.items() if name.endswith("_token_id")}
    model = judges.valueless_whisper(judges.WHISPER_SIZES[size], WHISPER_TOKENS, tokens)
    model.config.save_pretrained(folder)
    write_tensors(folder / "model.safetensors", model.model.state_dict(prefix="model."), format="pt")
    return folder
