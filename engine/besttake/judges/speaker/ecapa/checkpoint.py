"""Read a SpeechBrain speaker model from its folder."""

import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch

from besttake.errors import ModelError, first_line
from besttake.judges.speaker.ecapa.files import CONFIG_FILE, WEIGHTS_FILE
from besttake.models.hyperparams import Hyperparams, lazy_factories

_ACTIVATIONS = "ELU GELU Hardtanh LeakyReLU Mish PReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Tanh".split()
_CLASSES = lazy_factories(
    "speechbrain.lobes.features.Fbank",
    "speechbrain.lobes.features.MFCC",
    "speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN",
    "speechbrain.lobes.models.ResNet.ResNet",
    "speechbrain.lobes.models.Xvector.Xvector",
    "speechbrain.processing.features.InputNormalization",
    *(f"torch.nn.{name}" for name in _ACTIVATIONS),
)


class Modules(NamedTuple):
    """Under the names that the configuration gives them."""

    compute_features: Any
    mean_var_norm: Any
    embedding_model: Any


def load_modules(folder: Path, device: str) -> Modules:
    # SpeechBrain's own loader goes to the hub even for a local folder, and wants a classifier besides.
    with warnings.catch_warnings(action="ignore"):
        import_speechbrain()
        try:
            config = Hyperparams(folder / CONFIG_FILE, _CLASSES)
            modules = Modules(*(config.build("modules", name) for name in Modules._fields))
            tensors = torch.load(folder / WEIGHTS_FILE, map_location="cpu", weights_only=True)
            modules.embedding_model.load_state_dict(tensors)
        except Exception as error:  # A damaged file can raise almost anything from zip, pickle or YAML.
            reason = first_line(error).partition(". ")[0][:120]
            raise ModelError(
                f"{folder}: not a SpeechBrain speaker model of plain tensors ({reason}). "
                "Download it again, or name another."
            ) from error
    return Modules(*(module.eval().to(device) for module in modules))


def import_speechbrain() -> None:
    """Import SpeechBrain, and undo what that does to the other models in the process."""
    tf32 = torch.backends.cuda.matmul.allow_tf32
    from speechbrain.utils.importutils import DeprecatedModuleRedirect

    # It turns TF32 on for everyone, which would make a take depend on whether this judge had loaded yet.
    torch.backends.cuda.matmul.allow_tf32 = tf32
    # Its stand-ins for renamed modules import optional packages when touched, so they raise ImportError
    # in any code that walks sys.modules, as pickle does.
    for name, module in list(sys.modules.items()):
        if type(module) is DeprecatedModuleRedirect:
            del sys.modules[name]
