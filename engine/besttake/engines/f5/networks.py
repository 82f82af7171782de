"""Build the F5 network and its vocoder from their files, running no code that comes with them."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from f5_tts.model import DiT
from safetensors.torch import load_file
from torch import Tensor
from vocos import Vocos

from besttake.engines.f5.checkpoints import VOCODER, VOCODER_CONFIG, VOCODER_WEIGHTS, Checkpoint
from besttake.engines.f5.mels import BANDS, HOP, RATE
from besttake.errors import ModelError, is_out_of_memory

_VOCODER_PARTS = {
    "feature_extractor": "vocos.feature_extractors.MelSpectrogramFeatures",
    "backbone": "vocos.models.VocosBackbone",
    "head": "vocos.heads.ISTFTHead",
}


def load_network(folder: Path, checkpoint: Checkpoint, symbols: int, **settings: Any) -> DiT:
    """`settings` are further arguments of `DiT`."""
    path = folder / checkpoint.weights
    with _reading(path, "an F5-TTS checkpoint of plain tensors", "Download it again, or name another."):
        tensors = _network_tensors(path, checkpoint.ema)
        sizes = _sizes(tensors)
        is_v1 = checkpoint.version == "v1"
        network = DiT(
            **sizes, **settings, mel_dim=BANDS, text_mask_padding=is_v1, pe_attn_head=None if is_v1 else 1
        )
        network.load_state_dict(tensors)
    if sizes["text_num_embeds"] != symbols:
        raise ModelError(
            f"{path}: made for {sizes['text_num_embeds']} symbols, but {checkpoint.vocab} lists {symbols}. "
            "Use the vocab that came with these weights."
        )
    return network


def load_vocoder(folder: Path) -> Vocos:
    with _reading(
        folder, "a Vocos vocoder for F5's 24 kHz mels", f"Set vocoder to {VOCODER}, or a copy of it."
    ):
        # Vocos imports and calls whatever its config names.
        config = yaml.safe_load((folder / VOCODER_CONFIG).read_bytes())
        if any(config[part]["class_path"] != name for part, name in _VOCODER_PARTS.items()):
            raise ValueError("its config names other classes")
        vocoder = Vocos.from_hparams(folder / VOCODER_CONFIG)
        mel = vocoder.feature_extractor.mel_spec
        if (mel.sample_rate, mel.hop_length, mel.n_mels) != (RATE, HOP, BANDS):
            raise ValueError(
                f"it takes {mel.n_mels} bands every {mel.hop_length} samples at {mel.sample_rate} Hz"
            )
        vocoder.load_state_dict(_read_tensors(folder / VOCODER_WEIGHTS))
    return vocoder


@contextmanager
def _reading(path: Path, kind: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged file can raise almost anything from zip, pickle, YAML or torch.
        if is_out_of_memory(error):
            raise ModelError(f"{path}: ran out of memory while loading. Free some memory.") from error
        # Only the first sentence: torch goes on to advise unpickling the file without its safeguards.
        reason = " ".join(str(error).split()).partition(". ")[0][:160]
        problem = f"it has no {reason}" if isinstance(error, KeyError) else reason
        raise ModelError(f"{path}: not {kind} ({problem or type(error).__name__}). {way_out}") from error


def _read_tensors(path: Path) -> Mapping[str, Any]:
    if path.suffix == ".safetensors":
        return load_file(path)
    # Mapped, because three quarters of a training checkpoint is state that is never read.
    return torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))


def _network_tensors(path: Path, ema: bool) -> dict[str, Tensor]:
    stored = _read_tensors(path)
    copies = ("ema_model_state_dict", "model_state_dict")
    stored = next((stored[name] for name in (copies if ema else copies[::-1]) if name in stored), stored)
    tensors = {}
    for name, tensor in stored.items():
        # Averaging and torch.compile each add a prefix. Counters, mel filters and bundled vocoders are left.
        name = name.removeprefix("ema_model.").replace("_orig_mod.", "")
        if name.startswith("transformer."):
            tensors[name.removeprefix("transformer.")] = tensor
    return tensors


def _sizes(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """The arguments of `DiT` that the shapes of its tensors reveal."""

    def count(prefix: str) -> int:
        return len(
            {name.removeprefix(prefix).partition(".")[0] for name in tensors if name.startswith(prefix)}
        )

    dim = tensors["proj_out.weight"].shape[1]
    rows, text_dim = tensors["text_embed.text_embed.weight"].shape
    dim_head = 2 * len(tensors["rotary_embed.inv_freq"])
    return {
        "dim": dim,
        "depth": count("transformer_blocks."),
        "dim_head": dim_head,
        "heads": len(tensors["transformer_blocks.0.attn.to_q.weight"]) // dim_head,
        "ff_mult": len(tensors["transformer_blocks.0.ff.ff.0.0.weight"]) / dim,
        "text_dim": text_dim,
        "text_num_embeds": rows - 1,  # The first row is the filler that pads text to the mel's length.
        "conv_layers": count("text_embed.text_blocks."),
        "qk_norm": "rms_norm" if "transformer_blocks.0.attn.q_norm.weight" in tensors else None,
        "long_skip_connection": "long_skip_connection.weight" in tensors,
    }
