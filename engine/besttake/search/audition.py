"""Rank a voice's slices: first for free, then by how well takes from them turn out."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from besttake.search.asks import Clip, Compare, Search, Speak
from besttake.takes import Order, Take

# Fixed, and not drawn from the job's text, so that editing one line cannot change the others.
# Other languages are ranked by the free measures alone.
SENTENCES = {
    "ar": ("وصل القطار إلى المدينة قبل غروب الشمس.", "هل تعرف أين وضعت مفتاح البيت الجديد؟"),
    "de": (
        "Am Abend fuhr der Zug langsam über die alte Brücke.",
        "Wo hast du gestern die Schlüssel gesucht?",
    ),
    "en": ("The old bridge was shining just after the rain.", "You should judge each voice by how it moves."),
    "es": ("El tren llegó a la ciudad antes de la lluvia.", "Mucha gente espera junto al viejo puente."),
    "fi": ("Juna saapui kaupunkiin ennen sadetta.", "Moni odottaa yhä vanhan sillan luona."),
    "fr": (
        "Le vieux pont brillait juste après la pluie du matin.",
        "Chacun cherche un peu de soleil en automne.",
    ),
    "hi": ("बारिश से पहले रेलगाड़ी शहर पहुँच गई।", "बहुत से लोग पुराने पुल के पास खड़े हैं।"),
    "it": (
        "Il treno è arrivato in città prima della pioggia.",
        "Molta gente aspetta vicino al vecchio ponte.",
    ),
    "ja": ("あめがふるまえに、でんしゃはまちにつきました。", "ふるいはしのそばで、みんながまっています。"),
    "lv": ("Vilciens pienāca pilsētā pirms lietus.", "Daudzi cilvēki gaida pie vecā tilta."),
    "ru": ("Поезд пришёл в город ещё до дождя.", "Много людей ждёт у старого моста."),
    "zh": ("雨停以后，火车慢慢开过了那座桥。", "很多朋友喜欢在周末去公园散步。"),
}

ENOUGH_SPEECH_S = 5.0


@dataclass(frozen=True)
class SliceFacts:
    """What is known of a slice before any synthesis."""

    key: str
    likeness: float
    """Mean cosine to the voice's slices. Music, noise and a second speaker all lower it."""
    speech_s: float
    clipped_share: float

    @property
    def promise(self) -> float:
        too_little_speech = max(0.0, 1 - self.speech_s / ENOUGH_SPEECH_S)
        return self.likeness - 0.2 * too_little_speech - min(0.2, 20 * self.clipped_share)


def rank_for_free(slices: Sequence[SliceFacts]) -> list[str]:
    """Slice keys, the most promising first."""
    return [facts.key for facts in sorted(slices, key=lambda facts: (-facts.promise, facts.key))]


def audition_sentences(language: str, slices: int) -> Sequence[str]:
    """What each of `slices` slices has to say. A lone slice has no rival, and says nothing."""
    return SENTENCES.get(language, ()) if slices > 1 else ()


def audition(slice_keys: Sequence[str], sentences: Sequence[str]) -> Search[list[str]]:
    """The same keys, the slice whose takes are most like the voice first. Ties keep their order."""
    if not sentences:
        return list(slice_keys)
    takes: list[Take] = yield Speak([Order(sentence, key) for key in slice_keys for sentence in sentences])
    sound = [take for take in takes if not take.is_broken]
    similarities = yield Compare([Clip((take,)) for take in sound])
    by_order = {take.order: similarity for take, similarity in zip(sound, similarities, strict=True)}
    return sorted(
        slice_keys, key=lambda key: -fmean(by_order.get(Order(text, key), -1) for text in sentences)
    )
