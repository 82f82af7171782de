"""Speak in the voice that has been learnt, with the prosody that is predicted from a slice."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from cachetools import LRUCache

from besttake.audio.sound import Audio
from besttake.engines.kokoro.model import HOP, MAX_PHONEMES, RATE, KokoroModel, Style
from besttake.engines.kokoro.options import Options
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.style_map import StyleMap, for_length, speaker_features
from besttake.engines.kokoro.voice import KokoroVoice
from besttake.engines.protocol import LearningRequest, Reference, Request
from besttake.judges.protocol import SpeakerJudge
from besttake.models.devices import cores

if TYPE_CHECKING:  # This and the learning import SciPy, which is slow to load, and most takes need neither.
    from besttake.engines.kokoro.spectral_matching import VoiceSpectra

SPEED_JITTER = 0.04
CACHED_VOICES, CACHED_STYLES = 4, 256  # One voice's last lines are made alongside the next one's first.
LEARNING_TOKENS = 70
"""The length of text whose style a voice is learnt in."""
MOST_LEARNING_THREADS = 8
SHORT_TOKENS = 24
CARRIER = "ðˈæt wʌz ˈɔl ðˌA sˈɛd. "
"""Kokoro adds sounds to a very short line and, in a learnt voice, to the start of one not in English.
Those are said after this sentence, which is then cut off."""


class Kokoro:
    def __init__(
        self, options: Options, language: str, model: KokoroModel, style_map: StyleMap, encoder: SpeakerJudge
    ) -> None:
        self.options, self.language = options, language
        self.model, self.style_map, self.encoder = model, style_map, encoder
        self._voices: LRUCache[str, KokoroVoice] = LRUCache(CACHED_VOICES)
        self._spectra: LRUCache[str, VoiceSpectra] = LRUCache(CACHED_VOICES)
        self._styles: LRUCache[str, Style] = LRUCache(CACHED_STYLES)

    def learn(self, request: LearningRequest, on_progress: Callable[[float], None]) -> bytes:
        from besttake.engines.kokoro.learning import learn_voice

        on_progress(0)
        transcripts = (self._tokens(clip.transcript, request.language) for clip in request.clips)
        examples = [
            (clip.audio, tokens)
            for clip, tokens in zip(request.clips, transcripts, strict=True)
            if 0 < len(tokens) <= MAX_PHONEMES
        ]
        mean_style = np.mean([self._style(clip) for clip in request.clips], axis=0)
        style = for_length(mean_style, self.style_map.drift, LEARNING_TOKENS)
        with _more_threads():
            voice = learn_voice(self.model, examples, style, self.options.learning_steps, on_progress)
        on_progress(1)
        return voice.to_bytes()

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio]:
        return map(self._speak, requests)

    def _speak(self, request: Request) -> Audio:
        amount, strength = self.options.amounts(request.variant)
        # The model has no randomness of its own, so without this a second attempt would repeat the first.
        speed = self.options.speed * (1 + random.Random(request.seed).uniform(-1, 1) * SPEED_JITTER)
        phonemes = to_phonemes(request.spoken, self.language)
        pieces = [self._synthesise(each, request, amount, speed) for each in self._pieces(phonemes)]
        take = Audio(torch.cat(pieces).cpu().numpy(), RATE)
        if strength is None:
            return take
        from besttake.engines.kokoro.spectral_matching import VoiceSpectra, match_spectra

        whole = request.voice or request.slice
        if whole.key not in self._spectra:
            self._spectra[whole.key] = VoiceSpectra.of(whole.audio)
        return match_spectra(take, self._spectra[whole.key], strength)

    @torch.inference_mode()
    def _synthesise(self, tokens: list[int], request: Request, amount: float, speed: float) -> torch.Tensor:
        is_short = len(tokens) < SHORT_TOKENS
        carrier = self.model.tokens(CARRIER) if is_short or self.language != "en" else []
        style = for_length(self._style(request.slice), self.style_map.drift, len(carrier) + len(tokens))
        voice = self._voice(request) if amount else None
        if voice:
            style[:128] += amount * (voice.timbre.numpy() - style[:128])
            speed *= float(voice.speed)
        frames, durations = self.model.predict(carrier + tokens, style, speed)
        pause = 0
        if carrier:
            # It is at the carrier's full stop and space, give or take a token.
            start, stop = (int(durations[: len(carrier) + offset].sum()) for offset in (-2, 1))
            pause = 2 * start + int(frames.energy[2 * start : 2 * stop].argmin())
        if not is_short:
            # Only a short line needs the carrier's sound as well, for the decoder's norms.
            frames, pause = frames[pause // 2 : len(frames)], 0
        frames, adapter = (voice.with_pitch(frames), voice.scaled_adapter(amount)) if voice else (frames, {})
        native = torch.tensor(self.style_map.accent(self.language)[:128])
        accent = self.options.accent_in(self.language) * native
        return self.model.decode(frames, style, adapter, accent)[HOP * pause :]

    def _pieces(self, phonemes: str) -> Iterator[list[int]]:
        """A chunk is one piece, unless espeak-ng spells it out letter by letter."""
        if len(tokens := self.model.tokens(phonemes)) <= MAX_PHONEMES - len(CARRIER):
            yield tokens
            return
        middle = len(phonemes) // 2
        cut = phonemes.rfind(" ", middle // 2, middle) + 1 or middle
        yield from self._pieces(phonemes[:cut])
        yield from self._pieces(phonemes[cut:])

    def _tokens(self, transcript: str, language: str) -> list[int]:
        try:
            return self.model.tokens(to_phonemes(transcript, language))
        except RuntimeError:  # espeak-ng does not have the voice's language.
            return []

    def _style(self, slice_: Reference) -> Style:
        if slice_.key not in self._styles:
            self._styles[slice_.key] = self.style_map.predict(speaker_features(slice_.audio, self.encoder))
        return self._styles[slice_.key]

    def _voice(self, request: Request) -> KokoroVoice | None:
        if not request.learnt:
            return None
        key = request.learnt.key
        if key not in self._voices:
            self._voices[key] = KokoroVoice.from_bytes(request.learnt.data, self.model.decoder.device)
        return self._voices[key] if self._voices[key].adapter else None


@contextmanager
def _more_threads() -> Iterator[None]:
    """The machine's other workers have nothing to make until the voice is learnt, so their cores are free."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(before, min(cores(), MOST_LEARNING_THREADS)))
    try:
        yield
    finally:
        torch.set_num_threads(before)
