"""VoxCPM2, by OpenBMB."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.spec import EngineOptions
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec, as_file
from besttake.models.licences import APACHE_2
from besttake.models.weights import Pretrained

STEPS_PER_S = 6.25
UNREACHABLE_RATIO = 1000
"""Of steps to text tokens. Its own limit would end a take before our cap, and pass it off as finished."""


class Options(EngineOptions):
    transcript: bool = False
    """Also have it continue the slice, which its makers advise for the highest speaker similarity."""
    steps: int = Field(default=10, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)


class VoxCpm(Wrapper[Options]):
    def open(self, folder: Path) -> None:
        from safetensors import safe_open
        from voxcpm import VoxCPM

        self._model = VoxCPM.from_pretrained(
            str(folder), load_denoiser=False, optimize=False, device=self.device
        ).tts_model
        # Its loader leaves random whatever the file lacks, and says nothing.
        with safe_open(folder / "model.safetensors", "pt") as file:
            missing = dict(self._model.named_parameters()).keys() - file.keys()
        if missing := {name for name in missing if not name.startswith("audio_vae.")}:
            raise ValueError(f"model.safetensors lacks {len(missing)} tensors, such as {min(missing)}")
        if self._model.sample_rate != self.rate:
            raise ValueError(f"it speaks at {self._model.sample_rate} Hz, and so is not a VoxCPM2")

    def prompt(self, audio: Audio, transcript: str) -> Any:
        # The take's text is appended to the transcript as it stands.
        continued = (f"{transcript} ", as_file(audio)) if transcript else (None, None)
        return self._model.build_prompt_cache(*continued, reference_wav_path=as_file(audio))

    def generate(self, requests: Sequence[PreparedRequest]) -> Sequence[Samples]:
        (request,) = requests
        take, _, _ = self._model.generate_with_prompt_cache(
            target_text=request.text,
            prompt_cache=request.prompt,
            max_len=math.ceil(STEPS_PER_S * request.cap_s) + 1,
            inference_timesteps=self.options.steps,
            cfg_value=self.options.guidance,
            retry_badcase=False,
            retry_badcase_ratio_threshold=UNREACHABLE_RATIO,
        )
        return [take.float().numpy()]


class VoxCpmSpec(WrapperSpec):
    engine_type = VoxCpm
    options_type = Options
    pretrained = (Pretrained("openbmb/VoxCPM2", APACHE_2, "32279effe8c19989596f05d353d1447f51d9e915"),)
    required_files = ("config.json", "model.safetensors")
    extra_files = ("audiovae.*", "*.json")
    languages = (
        "ar da de el en es fi fr he hi id it ja km ko lo ms my nl no pl pt ru sv sw th tl tr vi zh".split()
    )
    rate = 48_000
    requirements = Path(__file__).with_suffix(".txt")
    dependencies = ("voxcpm==2.0.3", "einops", "librosa", "transformers==5.24.1")

    @property
    def max_chunk_s(self) -> float:
        return 12.0  # Its voice drifts in long takes, and distorts from about 20 s.
