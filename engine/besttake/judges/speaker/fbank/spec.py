"""The entries for 3D-Speaker's and WeSpeaker's models, and how a user names one's file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from besttake.errors import InputError, listed
from besttake.judges.protocol import RATE, SpeakerJudge, SpeakerJudgeSpec
from besttake.models.licences import APACHE_2, CC_BY_4
from besttake.models.weights import HUB_NAME, Files, Pretrained, Weights

SUFFIX = ".onnx"


class FbankSpec(SpeakerJudgeSpec):
    """Any such model. Its source is a file, a folder with one, or `OWNER/MODEL/FILE.onnx` on the hub."""

    required_files = (f"*{SUFFIX}",)
    packages = ("onnxruntime",)
    rate = RATE
    is_light = True
    cpu_only = True
    is_keyed_by_name = False
    stranger_similarity = 0.2

    @classmethod
    def configure(cls, name: str, model: str = "", language: str = "") -> Self:
        source = cls.choose_source(name, model)
        cls.files_at(source)
        return cls(name, source)

    @classmethod
    def files_at(cls, source: str) -> Files:
        path = Path(source)
        if path.is_file():
            return Files(str(path.parent), [path.name])
        if path.is_dir():
            return Files(source, [_only_model(path)])
        if cls.find_pretrained(source):
            return super().files_at(source)
        repository, file = "/".join(path.parts[:2]), "/".join(path.parts[2:])
        if not (HUB_NAME.fullmatch(repository) and file.endswith(SUFFIX)) or Path(repository).is_dir():
            raise InputError(
                f"{source}: no such model. Give an ONNX file, a folder that has one, "
                "or a hub model with its file, as in owner/model/file.onnx."
            )
        return replace(super().files_at(repository), required=[file])

    @property
    def label(self) -> str:
        """Any but the published model goes by its file."""
        is_published = self.find_pretrained(self.model)
        return self.name if is_published else f"{self.name}:{Path(self.files[0].required[0]).stem}"

    def batch_size(self, device: str) -> int:
        return 16 if device == "cpu" else 128

    def load(self, weights: Sequence[Weights], device: str) -> SpeakerJudge:
        from besttake.judges.speaker.fbank.encoder import FbankEncoder

        return FbankEncoder(weights[0].folder / weights[0].files[0])


class CamPlusPlusSpec(FbankSpec):
    """3D-Speaker's CAM++, which its makers publish in ONNX as a part of CosyVoice2."""

    pretrained = (
        Pretrained(
            "FunAudioLLM/CosyVoice2-0.5B",
            APACHE_2,
            "eec1ae6c79877dbd9379285cf8789c9e0879293d",
            {"campplus.onnx": 28_303_423},
        ),
    )
    required_files = ("campplus.onnx",)


class WeSpeakerSpec(FbankSpec):
    pretrained = (
        Pretrained(
            "Wespeaker/wespeaker-voxceleb-resnet34-LM",
            CC_BY_4,
            "f0c48c298fd835726c27956a5d617bad7115627e",
            {"voxceleb_resnet34_LM.onnx": 26_530_309},
        ),
    )
    required_files = ("voxceleb_resnet34_LM.onnx",)


def names_onnx_model(source: str) -> bool:
    """A SpeechBrain folder may hold an export too, and is known by its YAML."""
    path = Path(source)
    return path.suffix == SUFFIX or (any(path.glob(f"*{SUFFIX}")) and not any(path.glob("hyperparams.yaml")))


def _only_model(folder: Path) -> str:
    # A copy made on a Mac has a hidden twin of each file.
    names = sorted(path.name for path in folder.glob(f"[!.]*{SUFFIX}"))
    if len(names) != 1:
        found = f"several ONNX files ({listed(names, 3)})" if names else "no ONNX file"
        raise InputError(f"{folder}: it has {found}. Name the speaker model's file.")
    return names[0]
