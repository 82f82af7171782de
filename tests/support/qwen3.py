"""Seeded random Qwen3-TTS checkpoints in the published layout, written without the makers' package.

No bias is zero and no gain is one, so that a mistake shows. Two things are engineered, so that whole jobs
run on them: takes end after a set time on average, and each frame's audio ends in a short silence.
"""

import json
import re
from dataclasses import dataclass, replace

import torch
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from tests.support.tensors import Tensors, transformer

LANGUAGES = "chinese english french german italian japanese korean portuguese russian spanish".split()
CHAT = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
MERGES = ["a s", "as s", "ass i", "assi s", "assis t", "assist a", "assista n", "assistan t", "c C"]
"""Prompts count on one token for `assistant`. The last merge tells two ways of splitting words apart."""
STEADY, COUNTED, START, VERDICT = RESERVED = range(4)
"""Channels of the talker that only its counter of frames writes to."""


@dataclass(frozen=True)
class Size:
    talker: dict
    predictor: dict
    mimi: dict
    decoder: dict
    groups: int
    codes: int
    text_tokens: int
    text_width: int
    speaker_width: int
    typical_s: float
    spread: float
    """Of the takes' lengths, as a share of the typical one."""


SIZES = {
    "tiny": Size(
        transformer(48, 64, 2, 4, 2, 16),
        transformer(32, 48, 1, 4, 2, 8),
        transformer(32, 32, 1, 2, 2, 16) | {"num_filters": 2, "codebook_dim": 8, "num_quantizers": 6},
        transformer(24, 32, 2, 2, 2, 8) | {"codebook_dim": 16, "latent_dim": 16, "decoder_dim": 64},
        *(4, 128, 300, 24, 16, 2.0, 0.28),
    ),
    "reduced": Size(
        transformer(256, 768, 6, 4, 2, 64),
        transformer(128, 384, 2, 4, 2, 32),
        transformer(64, 256, 2, 2, 2, 32) | {"num_filters": 8, "codebook_dim": 32, "num_quantizers": 32},
        transformer(64, 128, 2, 2, 2, 64) | {"codebook_dim": 64, "latent_dim": 128, "decoder_dim": 192},
        *(16, 2048, 300, 256, 64, 8.0, 0.35),
    ),
    "full": Size(
        transformer(2048, 6144, 28, 16, 8, 128),
        transformer(1024, 3072, 5, 16, 8, 128),
        transformer(512, 2048, 8, 8, 8, 64) | {"num_filters": 64, "codebook_dim": 256, "num_quantizers": 32},
        transformer(512, 1024, 8, 16, 16, 64)
        | {"codebook_dim": 512, "latent_dim": 1024, "decoder_dim": 1536},
        *(16, 2048, 151_936, 2048, 512, 8.0, 0.35),
    ),
}
SIZES["0.6B"] = replace(SIZES["full"], talker=transformer(1024, 3072, 28, 16, 8, 128))


def write_qwen3(folder, size="tiny", *, projected=True, silences=True, generation=None, **changes):
    """`changes` are fields of `Size`, such as `typical_s`.

    Unless `projected`, the talker is as narrow as its code predictor, as in the 0.6B model. Without
    `silences`, takes end abruptly, but the far taps of the codec's convolutions weigh as much as the near.
    """
    size = replace(SIZES[size], **changes)
    if not projected:
        size = replace(size, talker=size.talker | {"hidden_size": size.predictor["hidden_size"]})
    (folder / "speech_tokenizer").mkdir(parents=True, exist_ok=True)
    config, codec_config = configs(size)
    model, codec = model_tensors(size), codec_tensors(size)
    _count_frames(model, codec, size, config["talker_config"])
    if silences:
        _end_frames_in_silence(codec)
    _write_tokenizer(folder, size.text_tokens)
    extractor = {"feature_extractor_type": "EncodecFeatureExtractor", "sampling_rate": 24_000}
    for name, content in (
        ("config.json", config),
        ("generation_config.json", generation or {}),
        ("speech_tokenizer/config.json", codec_config),
        ("speech_tokenizer/preprocessor_config.json", extractor),
    ):
        (folder / name).write_text(json.dumps(content))
    save_file(model, folder / "model.safetensors", {"format": "pt"})
    save_file(codec, folder / "speech_tokenizer" / "model.safetensors", {"format": "pt"})
    return folder


def configs(size):
    shared = {"rope_theta": 1e6, "num_code_groups": size.groups}
    controls = ("pad", "bos", "eos_token", "think", "nothink", "think_bos", "think_eos")
    half = size.talker["head_dim"] // 2
    sections = [half - 2 * (half // 4), half // 4, half // 4]
    talker = (
        size.talker | shared | {f"codec_{name}_id": size.codes + 100 + i for i, name in enumerate(controls)}
    )
    talker |= {
        "vocab_size": size.codes + 1024,
        "text_vocab_size": size.text_tokens,
        "text_hidden_size": size.text_width,
        "spk_id": {},
        "codec_language_id": {name: size.codes + 2 + index for index, name in enumerate(LANGUAGES)},
        "rope_scaling": {"rope_type": "default", "interleaved": True, "mrope_section": sections},
        "code_predictor_config": size.predictor | shared | {"vocab_size": size.codes},
    }
    channels = [size.speaker_width] * 4 + [3 * size.speaker_width]
    model = {
        "model_type": "qwen3_tts",
        "transformers_version": "4.57.3",
        "tts_model_type": "base",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "talker_config": talker,
        "speaker_encoder_config": {"enc_dim": size.talker["hidden_size"], "enc_channels": channels},
        **{f"tts_{name}_token_id": size.text_tokens - 3 + i for i, name in enumerate(("pad", "bos", "eos"))},
    }
    mimi = {"vector_quantization_hidden_dimension": size.mimi["codebook_dim"], "sliding_window": 250}
    mimi |= {"upsample_groups": size.mimi["hidden_size"], "codebook_size": size.codes}
    codec = {
        "model_type": "qwen3_tts_tokenizer_12hz",
        "encoder_valid_num_quantizers": size.groups,
        "encoder_config": size.mimi | mimi,
        "decoder_config": size.decoder | {"codebook_size": size.codes, "num_quantizers": size.groups},
    }
    return model, codec


class Qwen3Tensors(Tensors):
    def quantiser(self, name, outer, inner):
        self.weight(f"{name}.input_proj", inner, outer, 1)
        self.weight(f"{name}.output_proj", outer, inner, 1)

    def codebook(self, name, sums, codes, width, std):
        self.gain(f"{name}.cluster_usage", codes, 2.0)
        self.normal(f"{name}.{sums}", codes, width, std=2 * std)

    def snake(self, name, width):
        self.normal(f"{name}.alpha", width, std=0.2, mean=-0.5)
        self.normal(f"{name}.beta", width, std=0.2, mean=0.5)

    def upsample(self, name, inputs, outputs, taps, stride):
        self.normal(f"{name}.conv.weight", inputs, outputs, taps * stride, std=(inputs * taps) ** -0.5)
        self.normal(f"{name}.conv.bias", outputs, std=0.05)


def model_tensors(size):
    tensors, width, narrow = (
        Tensors(torch.bfloat16, 0),
        size.talker["hidden_size"],
        size.predictor["hidden_size"],
    )
    tensors.transformer("talker.model", size.talker)
    tensors.normal("talker.model.text_embedding.weight", size.text_tokens, size.text_width)
    tensors.affine("talker.text_projection.linear_fc1", size.text_width, size.text_width)
    tensors.affine("talker.text_projection.linear_fc2", width, size.text_width)
    tensors.normal("talker.model.codec_embedding.weight", size.codes + 1024, width, std=size.groups**-0.5)
    tensors.weight("talker.codec_head", size.codes + 1024, width)
    predictor = "talker.code_predictor"
    tensors.transformer(f"{predictor}.model", size.predictor)
    if narrow != width:
        tensors.affine(f"{predictor}.small_to_mtp_projection", narrow, width)
    for group in range(size.groups - 1):
        table = f"{predictor}.model.codec_embedding.{group}.weight"
        tensors.normal(table, size.codes, width, std=size.groups**-0.5)
        tensors.weight(f"{predictor}.lm_head.{group}", size.codes, narrow, gain=2)

    channels = size.speaker_width
    tensors.affine("speaker_encoder.blocks.0.conv", channels, 128, 5, gain=0.3)
    for block in (f"speaker_encoder.blocks.{index}" for index in (1, 2, 3)):
        for part in ("tdnn1", "tdnn2"):
            tensors.affine(f"{block}.{part}.conv", channels, channels, 1)
        for index in range(7):
            tensors.affine(f"{block}.res2net_block.blocks.{index}.conv", channels // 8, channels // 8, 3)
        tensors.affine(f"{block}.se_block.conv1", 128, channels, 1)
        tensors.affine(f"{block}.se_block.conv2", channels, 128, 1)
    tensors.affine("speaker_encoder.mfa.conv", 3 * channels, 3 * channels, 1)
    tensors.affine("speaker_encoder.asp.tdnn.conv", 128, 9 * channels, 1)
    tensors.affine("speaker_encoder.asp.conv", 3 * channels, 128, 1)
    tensors.affine("speaker_encoder.fc", width, 6 * channels, 1)
    return tensors


def codec_tensors(size):
    tensors = Qwen3Tensors(torch.float32, 1)
    _add_mimi(tensors, size)
    config, latent, width = size.decoder, size.decoder["latent_dim"], size.decoder["decoder_dim"]
    for name, count in (("rvq_first", 1), ("rvq_rest", size.groups - 1)):
        quantiser, inner = f"decoder.quantizer.{name}", config["codebook_dim"] // 2
        tensors.quantiser(quantiser, 2 * inner, inner)
        for book in (f"{quantiser}.vq.layers.{index}._codebook" for index in range(count)):
            tensors.codebook(book, "embedding_sum", size.codes, inner, size.groups**-0.5)
    tensors.affine("decoder.pre_conv.conv", latent, config["codebook_dim"], 3)
    tensors.affine("decoder.pre_transformer.input_proj", config["hidden_size"], latent)
    tensors.transformer("decoder.pre_transformer", config, qk_norms=False, layer_scales=True)
    tensors.affine("decoder.pre_transformer.output_proj", latent, config["hidden_size"])
    for pair in ("decoder.upsample.0", "decoder.upsample.1"):
        tensors.upsample(f"{pair}.0", latent, latent, 1, 2)
        tensors.affine(f"{pair}.1.dwconv.conv", latent, 1, 7)
        tensors.gain(f"{pair}.1.norm.weight", latent)
        tensors.normal(f"{pair}.1.norm.bias", latent, std=0.05)
        tensors.affine(f"{pair}.1.pwconv1", 4 * latent, latent)
        tensors.affine(f"{pair}.1.pwconv2", latent, 4 * latent)
        tensors.gain(f"{pair}.1.gamma", latent, 0.7)
    tensors.affine("decoder.decoder.0.conv", width, latent, 7, gain=0.5)
    for index, stride in enumerate((8, 5, 4, 3), 1):
        block, width = f"decoder.decoder.{index}.block", width // 2
        tensors.snake(f"{block}.0", 2 * width)
        tensors.upsample(f"{block}.1", 2 * width, width, 2, stride)
        for unit in (f"{block}.{index}" for index in (2, 3, 4)):
            tensors.snake(f"{unit}.act1", width)
            tensors.affine(f"{unit}.conv1.conv", width, width, 7)
            tensors.snake(f"{unit}.act2", width)
            tensors.affine(f"{unit}.conv2.conv", width, width, 1, gain=0.4)
    tensors.snake("decoder.decoder.5", width)
    tensors.affine("decoder.decoder.6.conv", 1, width, 7, gain=0.08)
    return tensors


def _add_mimi(tensors, size):
    config, width, channels = size.mimi, size.mimi["hidden_size"], size.mimi["num_filters"]
    layers = "encoder.encoder.layers"
    tensors.affine(f"{layers}.0.conv", channels, 1, 7)
    tensors[f"{layers}.0.conv.weight"] *= 10  # Speech is about a tenth of full scale.
    for stand_ins, stride in enumerate((4, 5, 6, 8)):
        tensors.affine(f"{layers}.{3 * stand_ins + 1}.block.1.conv", channels // 2, channels, 3)
        tensors.affine(f"{layers}.{3 * stand_ins + 1}.block.3.conv", channels, channels // 2, 1)
        tensors.affine(f"{layers}.{3 * stand_ins + 3}.conv", 2 * channels, channels, 2 * stride)
        channels *= 2
    tensors.affine(f"{layers}.14.conv", width, channels, 3)
    for layer in (f"encoder.encoder_transformer.layers.{i}" for i in range(config["num_hidden_layers"])):
        tensors.attention(layer, config)
        tensors.layer_scales(layer, width)
        tensors.normal(f"{layer}.input_layernorm.bias", width, std=0.05)
        tensors.normal(f"{layer}.post_attention_layernorm.bias", width, std=0.05)
        tensors.weight(f"{layer}.mlp.fc1", config["intermediate_size"], width)
        tensors.weight(f"{layer}.mlp.fc2", width, config["intermediate_size"])
    tensors.weight("encoder.downsample.conv", width, width, 4)
    for name, count in (("semantic", 1), ("acoustic", config["num_quantizers"] - 1)):
        quantiser = f"encoder.quantizer.{name}_residual_vector_quantizer"
        tensors.quantiser(quantiser, width, config["codebook_dim"])
        for book in (f"{quantiser}.layers.{index}.codebook" for index in range(count)):
            tensors.codebook(book, "embed_sum", size.codes, config["codebook_dim"], 0.3)
            tensors[f"{book}.initialized"] = torch.ones(1)


def _count_frames(model, codec, size, config):
    """Make a take end once it has drawn enough of a few codes, which no slice has.

    One head attends evenly to those codes and to the start of speech, so the start's share counts them.
    """
    frames, head_width = 12.5 * size.typical_s, config["head_dim"]
    counted = max(1, min(size.codes // 2, round(size.codes / size.spread**2 / frames)))
    enough = frames * counted / size.codes
    codec["encoder.quantizer.semantic_residual_vector_quantizer.layers.0.codebook.embed_sum"][:counted] += 100
    reserved = slice(len(RESERVED))
    for name, tensor in model.items():
        if "codec_embedding" in name or "codec_head" in name:
            tensor[:, reserved] = 0
        elif re.match(r"talker\.model.*(o|down)_proj|.*linear_fc2|speaker_encoder\.fc", name):
            tensor[reserved] = 0
    model["talker.text_projection.linear_fc2.bias"][STEADY] = 1
    table, start = model["talker.model.codec_embedding.weight"], config["codec_bos_id"]
    table[start] *= size.groups**0.5  # As large as a whole frame's codes, so that both are normalised alike.
    table[:counted, COUNTED] = table[start, COUNTED] = table[start, START] = 1

    layer, slowest = "talker.model.layers.0", head_width // 2 - 1
    model[f"{layer}.input_layernorm.weight"][reserved] = 1
    for part, channel in (("q", STEADY), ("k", COUNTED)):
        model[f"{layer}.self_attn.{part}_proj.weight"][:head_width] = 0
        model[f"{layer}.self_attn.{part}_proj.weight"][slowest, channel] = 1
        model[f"{layer}.self_attn.{part}_norm.weight"][slowest] = 2
    values = model[f"{layer}.self_attn.v_proj.weight"]
    values[0] = 0
    values[0, COUNTED], values[0, START] = 1, -(enough + 0.5)
    model[f"{layer}.self_attn.o_proj.weight"][VERDICT, 0] = 0.1
    model["talker.codec_head.weight"][config["codec_eos_token_id"]] = 0
    model["talker.codec_head.weight"][config["codec_eos_token_id"], VERDICT] = 400 * max(enough, 4)


def _end_frames_in_silence(codec):
    """Mute every other 20 ms, and damp whatever would carry audio into them."""
    codec["decoder.upsample.1.0.conv.weight"][..., 1] *= 0.02
    codec["decoder.upsample.1.1.gamma"] *= 0.03
    codec["decoder.decoder.0.conv.weight"][..., :-1] *= 0.02
    codec["decoder.decoder.1.block.1.conv.weight"][..., 8:] *= 0.02
    codec["decoder.decoder.6.conv.weight"] *= 8
    for name, tensor in codec.items():
        if name.startswith(("decoder.decoder", "decoder.upsample.1")) and name.endswith(
            ("bias", "conv2.conv.weight")
        ):
            tensor *= 0.03


def _write_tokenizer(folder, size):
    """Qwen's kind, with a token for each byte. Unused tokens fill it up to the model's own three."""
    tokens = [*sorted(ByteLevel.alphabet()), *(merge.replace(" ", "") for merge in MERGES)]
    tokens += [f"unused{index}" for index in range(size - 3 - len(CHAT) - len(tokens))]
    added = {len(tokens) + index: {"content": token, "special": True} for index, token in enumerate(CHAT)}
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *MERGES, ""]))
    config = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added, "unk_token": None}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
