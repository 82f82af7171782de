"""The entry for SpeechBrain's speaker models."""

from collections.abc import Sequence

from besttake.judges.protocol import RATE, SpeakerJudge, SpeakerJudgeSpec
from besttake.judges.speaker.ecapa.files import CONFIG_FILE, WEIGHTS_FILE
from besttake.models.licences import APACHE_2
from besttake.models.weights import Pretrained, Weights


class EcapaSpec(SpeakerJudgeSpec):
    pretrained = (
        Pretrained(
            "speechbrain/spkrec-ecapa-voxceleb",
            APACHE_2,
            "0f99f2d0ebe89ac095bcc5903c4dd8f72b367286",
            {WEIGHTS_FILE: 83_316_686},
        ),
    )
    required_files = (CONFIG_FILE, WEIGHTS_FILE)
    packages = ("speechbrain",)
    rate = RATE
    is_keyed_by_name = False
    stranger_similarity = 0.2

    def batch_size(self, device: str) -> int:
        return 16 if device == "cpu" else 128

    def load(self, weights: Sequence[Weights], device: str) -> SpeakerJudge:
        from besttake.judges.speaker.ecapa.encoder import SpeakerEncoder

        # A CPU is no faster for packing, and without it gives the same bits whatever the batch.
        return SpeakerEncoder(weights[0].folder, device, may_pack=device != "cpu")
