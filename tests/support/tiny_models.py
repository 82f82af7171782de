"""Tiny checkpoints with seeded random weights, in the published formats, for the real loaders to read."""

import hashlib
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import yaml
from safetensors.torch import save_file

from besttake.engines.f5.checkpoints import PUBLISHED, VOCODER
from besttake.judges.speaker.ecapa.spec import EcapaSpec
from besttake.judges.speaker.fbank.spec import CamPlusPlusSpec
from tests.support.onnx_speaker import write_onnx_speaker

F5_SIZES = {"dim": 32, "depth": 2, "heads": 2, "dim_head": 16, "ff_mult": 2, "text_dim": 16, "conv_layers": 1}
ASCII = tuple(map(chr, range(32, 127)))

# As in the published file, the paths lead to the hub even when the folder is a local one.
_ECAPA_CONFIG = """\
pretrained_path: speechbrain/spkrec-ecapa-voxceleb
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN
  {input_size: 80, channels: [16, 16, 16, 16, 48], attention_channels: 8, se_channels: 8, lin_neurons: 192}
modules:
  compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 80}
  mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    {norm_type: sentence, std_norm: false}
  embedding_model: !ref <embedding_model>
  classifier: !new:speechbrain.lobes.models.ECAPA_TDNN.Classifier {input_size: 192, out_neurons: 4}
  mean_var_norm_emb: !new:speechbrain.processing.features.InputNormalization
    {norm_type: global, std_norm: false}
label_encoder: !new:speechbrain.dataio.encoder.CategoricalEncoder
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
  loadables:
    embedding_model: !ref <embedding_model>
  paths:
    embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def base_symbols() -> list[str]:
    """The vocabulary of F5's own checkpoints, pinyin included."""
    return (files("f5_tts") / "infer/examples/vocab.txt").read_text(encoding="utf-8").split("\n")[:-1]


def new_f5_network(symbols: int, **sizes: Any) -> torch.nn.Module:
    with warnings.catch_warnings(action="ignore"):
        from f5_tts.model import DiT

    return DiT(**(F5_SIZES | sizes), text_num_embeds=symbols)


def f5_tensors(
    symbols: int = len(ASCII), seed: int = 0, spread: float = 0.1, **sizes: Any
) -> dict[str, torch.Tensor]:
    """Named as in a training checkpoint's `model_state_dict`."""
    with seeded(seed):
        network = new_f5_network(symbols, **sizes)
        # A new network's output layers are zero, which would make every comparison pass.
        for parameter in network.parameters():
            if not parameter.any():
                torch.nn.init.normal_(parameter, std=spread)
    return network.state_dict(prefix="transformer.")


def write_f5(
    folder: Path,
    weights: str = "model.safetensors",
    vocab: str = "vocab.txt",
    symbols: Sequence[str] = ASCII,
    seed: int = 0,
    **sizes: Any,
) -> Path:
    for name in (weights, vocab):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / vocab).write_text("".join(f"{symbol}\n" for symbol in symbols), encoding="utf-8")
    tensors = {f"ema_model.{name}": value for name, value in f5_tensors(len(symbols), seed, **sizes).items()}
    tensors |= {"initted": torch.tensor(True), "step": torch.tensor(0)}
    if weights.endswith(".safetensors"):
        save_file(tensors, folder / weights)
    else:
        torch.save({"ema_model_state_dict": tensors}, folder / weights)
    return folder


def write_vocos(
    folder: Path, seed: int = 0, dim: int = 16, intermediate_dim: int = 32, num_layers: int = 1
) -> Path:
    with warnings.catch_warnings(action="ignore"):
        from vocos import Vocos

    def part(name: str, **arguments: Any) -> dict[str, Any]:
        return {"class_path": f"vocos.{name}", "init_args": arguments}

    config = {
        "feature_extractor": part("feature_extractors.MelSpectrogramFeatures", sample_rate=24_000),
        "backbone": part(
            "models.VocosBackbone",
            input_channels=100,
            dim=dim,
            intermediate_dim=intermediate_dim,
            num_layers=num_layers,
        ),
        "head": part("heads.ISTFTHead", dim=dim, n_fft=1024, hop_length=256, padding="center"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    with seeded(seed):
        tensors = Vocos.from_hparams(folder / "config.yaml").state_dict()
    # These are log magnitudes. Raising them brings the noise up to about the level of speech.
    tensors["head.out.bias"][:513] += 1
    torch.save(tensors, folder / "pytorch_model.bin")
    return folder


def write_ecapa(folder: Path, seed: int = 0, edits: Mapping[str, str] | None = None) -> Path:
    """`edits` are replacements in the text of its configuration."""
    with warnings.catch_warnings(action="ignore"):
        from hyperpyyaml import load_hyperpyyaml

        from besttake.judges.speaker.ecapa.checkpoint import import_speechbrain

        import_speechbrain()

    folder.mkdir(parents=True, exist_ok=True)
    config = _ECAPA_CONFIG
    for old, new in (edits or {}).items():
        assert old in config
        config = config.replace(old, new)
    (folder / "hyperparams.yaml").write_text(config)
    with seeded(seed):
        network = load_hyperpyyaml(config)["embedding_model"]
    torch.save(network.state_dict(), folder / "embedding_model.ckpt")
    return folder


def install_in_hub_cache(cache_dir: Path, repo_id: str, folder: Path) -> Path:
    """Lay `folder` out as a download of `repo_id` would be, and return the snapshot."""
    repo = cache_dir / f"models--{repo_id.replace('/', '--')}"
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    commit = hashlib.sha1("".join(digests.values()).encode()).hexdigest()
    snapshot = repo / "snapshots" / commit
    for name in ("blobs", "refs"):
        (repo / name).mkdir(parents=True, exist_ok=True)
    for path, digest in digests.items():
        link = snapshot / path.relative_to(folder)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(shutil.copyfile(path, repo / "blobs" / digest)).resolve())
    (repo / "refs" / "main").write_text(commit)
    return snapshot


def write_default_models(cache_dir: Path) -> Path:
    """Fill a hub cache with every published F5 checkpoint, the vocoder and the speaker judges."""
    arabic_and_indic = map(chr, [*range(0x600, 0x700), *range(0x900, 0xD80)])
    symbols = list(dict.fromkeys([*base_symbols(), *arabic_and_indic]))
    with tempfile.TemporaryDirectory() as scratch:
        for seed, row in enumerate(PUBLISHED):
            write_f5(Path(scratch, row.source), row.weights, row.vocab, symbols, seed, depth=1)
        write_vocos(Path(scratch, VOCODER))
        write_ecapa(Path(scratch, EcapaSpec.configure("ecapa").source))
        campplus = CamPlusPlusSpec.configure("campplus")
        write_onnx_speaker(Path(scratch, campplus.source, *campplus.required_files))
        for folder in Path(scratch).glob("*/*"):
            install_in_hub_cache(cache_dir, folder.relative_to(scratch).as_posix(), folder)
    return cache_dir
