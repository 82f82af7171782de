"""Speak in the style predicted from a slice, then match the take's spectra to the whole voice's."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from besttake.audio.sound import Audio
from besttake.engines.kokoro.model import KokoroModel, Style
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.spectral_matching import VoiceSpectra, match_spectra
from besttake.engines.kokoro.style_map import StyleMap, for_length, speaker_features
from besttake.engines.protocol import Reference, Request
from besttake.judges.protocol import SpeakerJudge

SPEED_JITTER = 0.04
CACHED_VOICES = 4  # One voice's last lines are made alongside the next one's first.


@dataclass
class _VoiceFit:
    """What is computed once for a voice."""

    spectra: VoiceSpectra
    styles: dict[str, Style] = field(default_factory=dict)


@dataclass
class Kokoro:
    model: KokoroModel
    style_map: StyleMap
    encoder: SpeakerJudge
    language: str
    speed: float
    strength: float
    accent: float
    _fits: LRUCache[str, _VoiceFit] = field(default_factory=lambda: LRUCache(CACHED_VOICES))

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio]:
        return map(self._speak, requests)

    def _speak(self, request: Request) -> Audio:
        fit = self._fit_to(request.voice or request.slice)
        if request.slice.key not in fit.styles:
            own = self.style_map.predict(speaker_features(request.slice.audio, self.encoder))
            fit.styles[request.slice.key] = own + self.accent * self.style_map.accent(self.language)
        phonemes = to_phonemes(request.spoken, self.language)
        style = for_length(fit.styles[request.slice.key], self.style_map.drift, len(phonemes))
        # The model has no randomness of its own, so without this a second attempt would repeat the first.
        speed = self.speed * (1 + random.Random(request.seed).uniform(-SPEED_JITTER, SPEED_JITTER))
        return match_spectra(self.model.synthesise(phonemes, style, speed), fit.spectra, self.strength)

    def _fit_to(self, voice: Reference) -> _VoiceFit:
        if voice.key not in self._fits:
            self._fits[voice.key] = _VoiceFit(VoiceSpectra.of(voice.audio))
        return self._fits[voice.key]
