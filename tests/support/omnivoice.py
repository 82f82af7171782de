"""Seeded random OmniVoice checkpoints in the published layout, written without the makers' package."""

import json

import torch
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    DacFeatureExtractor,
    HiggsAudioV2TokenizerConfig,
    HiggsAudioV2TokenizerModel,
    Qwen2Tokenizer,
)

from tests.support.tensors import Tensors, transformer

CODEBOOKS, CODES = 8, 1025
TAGS = [
    "<|denoise|>",
    *(f"<|{part}_{end}|>" for part in ("lang", "instruct", "text") for end in ("start", "end")),
]
SMALL_HUBERT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL_HUBERT |= {"conv_dim": [8] * 7}
# Each has the backbone, the codec's widths (latent, encoder, decoder, codebook), and its semantic model.
SIZES = {
    "tiny": (transformer(32, 48, 2, 4, 2, 16), (16, 2, 64, 8), SMALL_HUBERT),
    "reduced": (transformer(256, 768, 4, 4, 2, 64), (64, 4, 128, 16), SMALL_HUBERT),
    "full": (transformer(1024, 3072, 28, 16, 8, 128), (256, 64, 1024, 64), {}),
}


def write_omnivoice(folder, size="tiny"):
    backbone, widths, semantic = SIZES[size]
    folder.mkdir(parents=True, exist_ok=True)
    tokens = _write_tokenizer(folder)
    rope = {"rope_theta": 1e6, "rope_type": "default"}
    llm = backbone | {"model_type": "qwen3", "vocab_size": tokens, "rope_parameters": rope}
    (folder / "config.json").write_text(json.dumps({"model_type": "omnivoice", "llm_config": llm}))
    save_file(model_tensors(backbone, tokens), folder / "model.safetensors", {"format": "pt"})
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        _write_codec(folder / "audio_tokenizer", new_codec(*widths, semantic))
    return folder


def model_tensors(backbone, tokens):
    tensors, width = Tensors(torch.float32, 0), backbone["hidden_size"]
    tensors.transformer("llm", backbone)
    tensors.normal("llm.embed_tokens.weight", tokens, width)
    tensors.normal("audio_embeddings.weight", CODEBOOKS * CODES, width, std=0.2)
    tensors.weight("audio_heads", CODEBOOKS * CODES, width)
    tensors["codebook_layer_offsets"] = CODES * torch.arange(CODEBOOKS)
    return tensors


def _write_tokenizer(folder):
    """A token for each byte, and enough more for the mask's id, which the makers look up there too."""
    symbols = [*sorted(ByteLevel.alphabet()), *(f"unused{index}" for index in range(CODES))]
    tokenizer = Qwen2Tokenizer(vocab={symbol: index for index, symbol in enumerate(symbols)}, merges=[])
    tokenizer.add_tokens(TAGS, special_tokens=True)
    tokenizer.save_pretrained(folder)
    return len(tokenizer)


def new_codec(latent, encoder, decoder, codebook, semantic):
    ratios = [8, 5, 4, 2, 3]
    acoustic = {"model_type": "dac", "hidden_size": latent, "encoder_hidden_size": encoder}
    acoustic |= {"decoder_hidden_size": decoder, "downsampling_ratios": ratios, "upsampling_ratios": ratios}
    config = HiggsAudioV2TokenizerConfig(
        target_bandwidths=[2],
        codebook_dim=codebook,
        acoustic_model_config=acoustic,
        semantic_model_config=semantic | {"model_type": "hubert"},
    )
    return HiggsAudioV2TokenizerModel(config)


def _write_codec(folder, codec):
    # transformers starts codebooks as zeros, and convolutions so small that a stack of them gives silence.
    for module in codec.modules():
        if isinstance(module, torch.nn.Conv1d | torch.nn.ConvTranspose1d | torch.nn.Linear):
            module.reset_parameters()
            if module.bias is not None:
                module.bias.mul_(0.01)
    for name, tensor in codec.state_dict().items():
        if name.endswith((".embed", ".alpha")):
            tensor.normal_(*((1, 0.15) if name.endswith(".alpha") else (0, 1)))
    codes = torch.randint(CODES - 1, (1, CODEBOOKS, 10))
    codec.acoustic_decoder.conv2.weight.mul_(0.1 / codec.decode(codes).audio_values.std())
    codec.save_pretrained(folder)
    DacFeatureExtractor(sampling_rate=24_000, hop_length=960).save_pretrained(folder)
