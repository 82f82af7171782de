"""All that another package needs in order to add an engine or a judge. docs/plugins.md shows how."""

from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request
from besttake.engines.spec import EngineOptions, EngineSpec
from besttake.engines.training import Task, TrainingJob, TrainingPlan
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec
from besttake.judges.protocol import QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec
from besttake.models.licences import Licence
from besttake.models.weights import Pretrained, Weights
from besttake.text.duration import spoken_seconds

__all__ = [
    "Audio",
    "EngineOptions",
    "EngineSpec",
    "Licence",
    "PreparedRequest",
    "Pretrained",
    "QualityJudgeSpec",
    "RecogniserSpec",
    "Reference",
    "Request",
    "SpeakerJudgeSpec",
    "Task",
    "TrainingJob",
    "TrainingPlan",
    "Weights",
    "Wrapper",
    "WrapperSpec",
    "spoken_seconds",
]
