"""The qwen3-asr recogniser, through transformers."""

from collections.abc import Sequence
from pathlib import Path

from besttake.audio.sound import Audio
from besttake.judges.protocol import Recogniser, RecogniserSpec
from besttake.models.custom_code import forbid_custom_code
from besttake.models.licences import APACHE_2
from besttake.models.weights import Pretrained, Weights

SOURCE = "Qwen/Qwen3-ASR-0.6B-hf"
RATE = 16_000
# Hindi takes the most tokens. The cap ends a decoder that has begun to loop.
TOKENS_PER_S = 32
_CODES = "ar cs da de el en es fa fi fil fr hi hu id it ja ko mk ms nl pl pt ro ru sv th tl tr vi yue zh"


class Qwen3AsrSpec(RecogniserSpec):
    pretrained = (
        Pretrained(SOURCE, APACHE_2, sizes={"model.safetensors": 1_564_928_088}, parameters=782e6),
        Pretrained(
            "Qwen/Qwen3-ASR-1.7B-hf", APACHE_2, sizes={"model.safetensors": 4_076_193_080}, parameters=2038e6
        ),
    )
    required_files = ("config.json",)
    extra_files = ("*.safetensors", "*.json", "*.jinja", "*.txt")
    expected_files = ("*.safetensors", "tokenizer.json", "tokenizer_config.json", "processor_*", "*.jinja")
    languages = _CODES.split()
    packages = ("transformers",)
    rate = RATE
    is_keyed_by_name = False

    def batch_size(self, device: str) -> int:
        # A CPU gains nothing from a batch, and would only need more memory.
        return 1 if device == "cpu" else 16

    def load(self, weights: Sequence[Weights], device: str) -> Recogniser:
        return Qwen3Asr(weights[0].folder, device)


class Qwen3Asr:
    def __init__(self, folder: Path, device: str) -> None:
        from transformers import AutoProcessor, Qwen3ASRForConditionalGeneration

        from besttake.models.cuda import precision

        forbid_custom_code(folder)
        self._processor = AutoProcessor.from_pretrained(folder, local_files_only=True)
        self._model, report = Qwen3ASRForConditionalGeneration.from_pretrained(
            folder,
            dtype=precision(device, fits_fp16=False),
            local_files_only=True,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            # The checkpoint without "-hf" names its tensors otherwise, and would be left random.
            raise ValueError(f"its weights are not in the layout of {SOURCE}")
        self._model.to(device).eval()

    def transcribe(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        own_code = ("fil" if language == "tl" else language) if language in _CODES.split() else None
        # It is never given the expected words as a prompt, which it is known to echo.
        inputs = self._processor.apply_transcription_request(
            [clip.at_rate(RATE).samples for clip in clips], own_code
        ).to(self._model.device, self._model.dtype)
        caps = [16 + int(TOKENS_PER_S * clip.seconds) for clip in clips]
        rows = self._model.generate(**inputs, max_new_tokens=max(caps), do_sample=False, num_beams=1)
        # Each stops at its own cap, so that what else was in the batch cannot lengthen a loop.
        return [
            self._processor.decode(row[:cap], return_format="transcription_only")
            for row, cap in zip(rows[:, inputs["input_ids"].shape[1] :], caps, strict=True)
        ]
