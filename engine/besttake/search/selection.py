"""Choose among the readings of a line, running the recogniser only where it can change the choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from besttake.metrics.error_rates import edge_errors
from besttake.metrics.score import score
from besttake.metrics.vote import Vote, majority, vote, vote_by_phonemes
from besttake.search.asks import Clip, Compare, Hear, Search
from besttake.search.manner import Manner, pace_of
from besttake.takes import BROKEN, DOUBTFUL, Flag, Take
from besttake.text.chunks import Chunk
from besttake.text.lexicon import NO_LEXICON, Lexicon

Reading = tuple[Take, ...]
"""A whole line spoken by one engine from one slice: a take for each chunk."""


@dataclass(frozen=True)
class Script:
    """A line as the search sees it."""

    text: str
    language: str
    chunks: tuple[Chunk, ...]
    """Only those with something to say."""
    pauses_s: tuple[float, ...]
    """One between each two chunks."""
    skipped: str = ""
    """Characters of the text that are left out, since no engine can say all of it."""
    engines: tuple[str, ...] = ()
    """Those that can say the rest."""
    lexicon: Lexicon = NO_LEXICON

    def clip(self, reading: Reading) -> Clip:
        return Clip(reading, self.pauses_s)


@dataclass(frozen=True)
class Hearing:
    transcripts: Sequence[str]
    """One from each recogniser."""
    vote: Vote
    sound_rate: float
    """The error rate by sound, which decides the flags and the rank. Only the vote's are reported."""
    flags: frozenset[Flag]


@dataclass
class Contest:
    """The readings of one line, and all that has been learnt about them."""

    script: Script
    weight: float
    max_cer: float
    manner: Manner = field(default_factory=Manner)
    readings: list[Reading] = field(default_factory=list)
    similarities: dict[Clip, float] = field(default_factory=dict)
    closeness: dict[Clip, float] = field(default_factory=dict)
    """Similarity to the narrator's anchors, where there are any."""
    take_hearings: dict[tuple[int, Take], Hearing] = field(default_factory=dict)
    """By the chunk's index as well, since a line may hold the same words twice."""
    hearings: dict[Reading, Vote] = field(default_factory=dict)

    def enter(self, readings: Sequence[Reading]) -> Search[None]:
        self.readings += readings
        whole = [self.script.clip(r) for r in readings if not any(take.is_broken for take in r)]
        alone = [Clip((take,)) for reading in readings for take in reading if not take.is_broken]
        clips = [clip for clip in dict.fromkeys(whole + alone) if clip not in self.similarities]
        self.similarities.update(zip(clips, (yield Compare(clips)), strict=True))
        if self.manner.anchors:
            self.closeness.update(zip(whole, (yield Compare(whole, self.manner.anchors)), strict=True))

    def choose(self) -> Search[Reading | None]:
        """The reading that would win if all were heard, or `None` if all are broken.

        An unheard reading is ranked as if its words were perfect, and hearing it can only move it down.
        So once the leader is one that has been heard, no other can pass it.
        """
        while leader := self.leader():
            if leader in self.hearings:
                return leader
            yield from self.hear(leader)
        return None

    def leader(self) -> Reading | None:
        return next(iter(self.standings()), None)

    def standings(self) -> list[Reading]:
        """The usable readings, the best first."""
        # Nothing that a recogniser finds may bear on another reading's rank, or the order of hearing would.
        whole = [r for r in dict.fromkeys(self.readings) if not any(take.is_broken for take in r)]
        paces = {reading: pace for reading in whole if (pace := pace_of(reading))}
        rivals = sorted(paces.values())

        def rank(reading: Reading) -> tuple[bool, float, list[str]]:
            straying = (1 - self.weight) * (1 - self.closeness.get(self.script.clip(reading), 1))
            straying += self.manner.pace_cost(paces[reading], rivals) if reading in paces else 0
            is_clean = not self.faults(reading) & DOUBTFUL
            return is_clean, self._score_by_sound(reading) - straying, [take.key for take in reading]

        return sorted((r for r in whole if not self.faults(r) & BROKEN), key=rank, reverse=True)

    def admit(self, reading: Reading) -> Search[None]:
        """Learn all about a reading that is kept whatever the search has found."""
        if reading not in self.readings:
            yield from self.enter([reading])
        yield from self.hear(reading)

    def hear(self, *readings: Reading) -> Search[None]:
        """Chunk by chunk, so that one bad sentence in a long line can be found and redone alone."""
        new = [r for r in readings if r not in self.hearings and not any(take.is_broken for take in r)]
        entries = dict.fromkeys(entry for reading in new for entry in enumerate(reading))
        unheard = [entry for entry in entries if entry not in self.take_hearings]
        answers = yield Hear([take for _, take in unheard])
        for (index, take), transcripts in zip(unheard, answers, strict=True):
            self.take_hearings[index, take] = self._hearing(self.script.chunks[index], take, transcripts)
        for reading in new:
            middles = zip(
                *(self.take_hearings[entry].vote.middle for entry in enumerate(reading)), strict=True
            )
            wholes = [" ".join(pieces).strip() for pieces in middles]
            self.hearings[reading] = Vote.of(
                self.script.text, wholes, self.script.language, self.script.lexicon
            )

    def similarity(self, reading: Reading) -> float:
        return self.similarities[self.script.clip(reading)]

    def score(self, reading: Reading) -> float:
        """Of a reading that has not been heard, the most that it can reach."""
        hearing = self.hearings.get(reading)
        return score(self.similarity(reading), hearing.errors.cer if hearing else 0.0, self.weight)

    def flags(self, index: int, take: Take) -> frozenset[Flag]:
        """All that is known against a take."""
        hearing = self.take_hearings.get((index, take))
        return frozenset(filter(None, [take.flag, *(hearing.flags if hearing else ())]))

    def take_faults(self, index: int, take: Take) -> frozenset[Flag]:
        """The flags that count in the choice. At weight 0 the words play no part in it."""
        return self.flags(index, take) if self.weight else frozenset(filter(None, [take.flag]))

    def faults(self, reading: Reading) -> frozenset[Flag]:
        return frozenset().union(*(self.take_faults(index, take) for index, take in enumerate(reading)))

    def _score_by_sound(self, reading: Reading) -> float:
        """What ranks a reading: its score, with the chunks' error rates by sound in place of the CER."""
        if reading not in self.hearings:
            return self.score(reading)
        chunks = [self.take_hearings[entry] for entry in enumerate(reading)]
        rate = fmean([each.sound_rate for each in chunks], [each.vote.errors.chars or 1 for each in chunks])
        return score(self.similarity(reading), rate, self.weight)

    def _hearing(self, chunk: Chunk, take: Take, transcripts: Sequence[str]) -> Hearing:
        script = self.script
        hearing = judge_words(
            chunk.text, chunk.spoken, transcripts, script.language, script.lexicon, self.max_cer
        )
        # Either sign alone can mislead. Together they leave no doubt.
        is_cut = Flag.ENDING_LOST in hearing.flags and take.flag is Flag.ABRUPT_END
        return replace(hearing, flags=hearing.flags | {Flag.CUT_SHORT}) if is_cut else hearing


def judge_words(
    text: str, spoken: str, transcripts: Sequence[str], language: str, lexicon: Lexicon, max_cer: float
) -> Hearing:
    """`spoken` is what the engine was given. A fault at either end needs most recognisers to find it."""
    sounds = vote_by_phonemes(text, transcripts, language, lexicon)
    # Homophones can be spelt in more words or fewer, which the letters would take for a fault.
    suspects = transcripts if sounds.rate else ()
    edges = [edge_errors(spoken, lexicon.respell_transcript(each), language) for each in suspects]
    found = {
        Flag.MISHEARD: sounds.rate > max_cer,
        Flag.WORDS_ADDED: sounds.phonemes_added or majority([each.words_added for each in edges]),
        Flag.ENDING_LOST: majority([each.ending_lost for each in edges]),
    }
    flags = frozenset(flag for flag, present in found.items() if present)
    return Hearing(transcripts, vote(text, transcripts, language, lexicon), sounds.rate, flags)
