"""Stand-ins for other speakers, made from a voice itself, to find the bottom of a speaker judge's scale."""

from dataclasses import dataclass

from besttake.audio.sound import Audio
from besttake.keys import content_key
from besttake.voices.recordings import Voice, Window

SPEEDS = (0.75, 4 / 3)


@dataclass(frozen=True)
class Stranger:
    """A window played at another speed, which moves its pitch and its formants alike.

    Speaker models are commonly trained to take such a copy for another person.
    """

    window: Window
    speed: float

    @property
    def voice(self) -> Voice:
        return self.window.voice

    @property
    def key(self) -> str:
        return content_key(self.window.key, self.speed)

    @property
    def audio(self) -> Audio:
        audio = self.window.audio
        return Audio(audio.samples, round(audio.rate * self.speed)).at_rate(audio.rate)
