from types import SimpleNamespace

import pytest
import yaml
from hyperpyyaml import load_hyperpyyaml

from besttake.models.hyperparams import Hyperparams, lazy_factories

ALLOWED = lazy_factories("types.SimpleNamespace", "builtins.round")
CONFIG = """\
__set_seed: !apply:random.seed [1986]
rate: 25
sizes: {ratio: 2, name: small}
shared: !new:types.SimpleNamespace
model: !new:types.SimpleNamespace
    frames: !ref <rate> * <sizes[ratio]>
    half: !ref (<rate> - 1) // 2
    path: !ref <sizes[name]>/weights.ckpt
    floor: 1e-06
    others: [null, False, 'euler', 1.0e-6, [1, 3]]
    twice: [!ref <shared>, !ref <shared>]
rounder: !name:builtins.round {ndigits: 1}
"""


def read(folder, text):
    (folder / "model.yaml").write_text(text)
    return Hyperparams(folder / "model.yaml", ALLOWED)


def test_it_builds_what_hyperpyyaml_does(tmp_path):
    config = read(tmp_path, CONFIG)
    model = config.build("model")
    assert model == load_hyperpyyaml(CONFIG)["model"]
    assert model.twice[0] is model.twice[1]
    assert config.build("rounder")(0.26) == 0.3


def test_an_entry_that_is_not_asked_for_is_not_run(tmp_path):
    config = read(tmp_path, f"first: !apply:os.mkdir [{tmp_path}/canary]\nmodel: !new:types.SimpleNamespace")
    assert config.build("model") == SimpleNamespace()
    assert not (tmp_path / "canary").exists()


@pytest.mark.parametrize(
    "value",
    [
        *(f"!{kind}:os.mkdir [CANARY]" for kind in ("apply", "applyref", "new", "name")),
        "!!python/object/apply:os.mkdir [CANARY]",
        "!module:os",
        "!include:model.yaml",
        "!apply:types.SimpleNamespace",
        "!new:types.SimpleNamespace.__class__",
        "!ref 2 ** 3",
    ],
)
def test_anything_else_is_refused_even_as_an_argument(tmp_path, value):
    text = f"part: {value}\nmodel: !new:types.SimpleNamespace\n  part: !ref <part>"
    with pytest.raises((ValueError, yaml.YAMLError), match=r"not allowed|arithmetic|constructor for the tag"):
        read(tmp_path, text.replace("CANARY", str(tmp_path / "canary"))).build("model")
    assert not (tmp_path / "canary").exists()
