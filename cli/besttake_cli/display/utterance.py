"""Show what `say` has said."""

from pathlib import Path

from besttake.commands.say import Utterance
from besttake.run.events import LineFinished
from besttake_cli.display.summary import list_flagged
from besttake_cli.display.terminal import print_json

_MEASURES = "cer", "wer", "similarity", "score", "quality"


def list_flagged_sentences(said: Utterance) -> None:
    list_flagged(said.flagged, details=[_heard(sentence) for sentence in said.sentences if sentence.flags])


def print_utterance(said: Utterance, path: Path) -> None:
    sentences, own = said.sentences, ("line", "text", "heard", "flags", *_MEASURES)
    print_json(
        {
            "path": path,
            "language": said.totals.language,
            "voice": said.totals.voice,
            "text": " ".join(sentence.text for sentence in sentences),
            "heard": " ".join(sentence.heard for sentence in sentences if sentence.heard),
            "flags": " ".join(dict.fromkeys(flag for each in sentences for flag in each.flags.split())),
            **{name: getattr(said.totals, name) for name in _MEASURES},
            "seconds": round(said.audio.seconds, 3),
            "takes_made": said.takes_made,
            "takes_reused": said.takes_reused,
            "sentences": [{name: getattr(sentence, name) for name in own} for sentence in sentences],
        }
    )


def _heard(sentence: LineFinished) -> str:
    if sentence.heard is None:
        return f'. "{sentence.text}" is left out.'
    return f'. "{sentence.text}" was heard as "{sentence.heard}"'
