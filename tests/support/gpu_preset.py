"""The gpu preset's models with random weights, laid out as the hub's cache, so that jobs name no model."""

import tempfile
from pathlib import Path

from besttake.engines.qwen3_tts.spec import Qwen3Spec
from besttake.judges.speaker.ecapa.spec import EcapaSpec
from besttake.judges.speaker.fbank.spec import CamPlusPlusSpec
from tests.support.judges import write_full_ecapa, write_whisper
from tests.support.onnx_speaker import write_onnx_speaker
from tests.support.qwen3 import write_qwen3
from tests.support.tiny_models import install_in_hub_cache, write_ecapa


def write_campplus(folder):
    """It is small at every size. The real one runs on the CPU, beside the card."""
    write_onnx_speaker(folder / CamPlusPlusSpec.required_files[0])
    return folder


def write_gpu_preset(hub, size, **engine):
    """`size` is tiny or full. `engine` goes to `write_qwen3`."""
    writers = {
        Qwen3Spec.pretrained[0].source: lambda folder: write_qwen3(folder, size, **engine),
        EcapaSpec.pretrained[0].source: write_full_ecapa if size == "full" else write_ecapa,
        CamPlusPlusSpec.pretrained[0].source: write_campplus,
        "openai/whisper-large-v3-turbo": lambda folder: write_whisper(folder, size),
    }
    hub.mkdir(parents=True, exist_ok=True)
    for source, write in writers.items():
        with tempfile.TemporaryDirectory(dir=hub) as scratch:
            install_in_hub_cache(hub, source, write(Path(scratch, "model")))
    return hub
