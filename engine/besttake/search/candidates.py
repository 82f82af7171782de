"""Rank the candidates for a line, running the recogniser only where it can change the winner."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from besttake.metrics.error_rates import edge_errors
from besttake.metrics.score import ScoreWeights, score
from besttake.metrics.vote import Vote, majority, vote, vote_by_phonemes
from besttake.search.consistency import Consistency, pace_of
from besttake.search.queries import Clip, Compare, Rate, Search, Transcribe
from besttake.takes import BROKEN, DOUBTFUL, Flag, Origin, Take
from besttake.text.chunks import Chunk
from besttake.text.lexicon import NO_LEXICON, Lexicon

Candidate = tuple[Take, ...]
"""A whole line spoken by one engine from one slice: a take for each chunk. The tables call it a reading."""
Attempt = tuple[Origin, int]
"""An origin, and how many candidates it has made for the line before this one."""


@dataclass(frozen=True)
class PreparedLine:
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

    def clip(self, candidate: Candidate) -> Clip:
        return Clip(candidate, self.pauses_s)


@dataclass(frozen=True)
class Intelligibility:
    """How well a take's transcripts match its text."""

    transcripts: Sequence[str]
    """One from each recogniser."""
    vote: Vote
    phoneme_error_rate: float
    """The error rate by sound, which decides the flags and the rank. Only the vote's are reported."""
    flags: frozenset[Flag]


@dataclass
class Candidates:
    """The candidates for one line, and all that the judges have said of them."""

    prepared: PreparedLine
    weights: ScoreWeights
    max_cer: float
    consistency: Consistency = field(default_factory=Consistency)
    made: list[Candidate] = field(default_factory=list)
    """In the order of the search, broken ones included."""
    similarities: dict[Clip, float] = field(default_factory=dict)
    anchor_similarities: dict[Clip, float] = field(default_factory=dict)
    """Empty unless there is a narrator to match."""
    qualities: dict[Take, float | None] = field(default_factory=dict)
    intelligibility: dict[tuple[int, Take], Intelligibility] = field(default_factory=dict)
    """By the chunk's index as well as the take, since a line may hold the same words twice."""
    votes: dict[Candidate, Vote] = field(default_factory=dict)
    """On the whole line, for each candidate that has been transcribed."""

    @property
    def attempts(self) -> set[Attempt]:
        """One for each that has been made, but for those that only redo some chunks of another."""
        return {(candidate[0].order.origin, candidate[0].order.attempt) for candidate in self.made}

    @property
    def budget_used(self) -> int:
        return len(self.attempts)

    def add(self, candidates: Sequence[Candidate]) -> Search[None]:
        """Measure their similarity, both whole and take by take, and rate each take."""
        self.made += candidates
        whole = [self.prepared.clip(candidate) for candidate in candidates if _is_whole(candidate)]
        alone = [Clip((take,)) for candidate in candidates for take in candidate if not take.is_broken]
        clips = [clip for clip in dict.fromkeys(whole + alone) if clip not in self.similarities]
        self.similarities.update(zip(clips, (yield Compare(clips)), strict=True))
        # Rating only those that could win would skip few: a best case of 5 is far above any take's quality.
        unrated = [
            take for take in dict.fromkeys(clip.takes[0] for clip in alone) if take not in self.qualities
        ]
        self.qualities.update(zip(unrated, (yield Rate(unrated)), strict=True))
        if anchors := self.consistency.anchors:
            self.anchor_similarities.update(zip(whole, (yield Compare(whole, anchors)), strict=True))

    def choose(self) -> Search[Candidate | None]:
        """The candidate that would win if all were transcribed, or `None` if all are broken.

        Until it is transcribed, a candidate is ranked as if it had no errors, so its transcript can only
        move it down. Once the leader is one that has been transcribed, no other can pass it.
        """
        while leader := self.leader():
            if leader in self.votes:
                return leader
            yield from self.transcribe(leader)
        return None

    def leader(self) -> Candidate | None:
        return next(iter(self.ranked()), None)

    def ranked(self) -> list[Candidate]:
        """The usable candidates, the best first."""
        # Nothing in one's transcript may bear on another's rank, or the order of transcribing would.
        whole = [candidate for candidate in dict.fromkeys(self.made) if _is_whole(candidate)]
        paces = {candidate: pace for candidate in whole if (pace := pace_of(candidate))}
        line_paces = sorted(paces.values())

        def rank(candidate: Candidate) -> tuple[bool, float, list[str]]:
            penalty = self.weights.similarity * (
                1 - self.anchor_similarities.get(self.prepared.clip(candidate), 1)
            )
            if candidate in paces:
                penalty += self.consistency.pace_penalty(paces[candidate], line_paces)
            is_clean = not self.faults(candidate) & DOUBTFUL
            return is_clean, self._score_by_phonemes(candidate) - penalty, [take.key for take in candidate]

        return sorted((each for each in whole if not self.faults(each) & BROKEN), key=rank, reverse=True)

    def evaluate(self, candidate: Candidate) -> Search[None]:
        """Run every judge on a candidate that is kept whatever the search has found, such as a pinned one."""
        if candidate not in self.made:
            yield from self.add([candidate])
        yield from self.transcribe(candidate)

    def transcribe(self, *candidates: Candidate) -> Search[None]:
        """Chunk by chunk, so that one bad sentence in a long line can be found and redone alone."""
        prepared = self.prepared
        new = [candidate for candidate in candidates if candidate not in self.votes and _is_whole(candidate)]
        entries = dict.fromkeys(entry for candidate in new for entry in enumerate(candidate))
        missing = [entry for entry in entries if entry not in self.intelligibility]
        answers = yield Transcribe([take for _, take in missing])
        for (index, take), transcripts in zip(missing, answers, strict=True):
            self.intelligibility[index, take] = self._judge(prepared.chunks[index], take, transcripts)
        for candidate in new:
            middles = (self.intelligibility[entry].vote.middle for entry in enumerate(candidate))
            joined = [" ".join(pieces).strip() for pieces in zip(*middles, strict=True)]
            self.votes[candidate] = Vote.of(prepared.text, joined, prepared.language, prepared.lexicon)

    def similarity(self, candidate: Candidate) -> float:
        return self.similarities[self.prepared.clip(candidate)]

    def quality(self, candidate: Candidate) -> float | None:
        """The mean of its takes', by their lengths."""
        rated = [quality for take in candidate if (quality := self.qualities[take]) is not None]
        return fmean(rated, [take.seconds or 1 for take in candidate]) if rated else None

    def score(self, candidate: Candidate) -> float:
        """Of a candidate that has not been transcribed, the most that it can reach."""
        cer = self.votes[candidate].errors.cer if candidate in self.votes else 0.0
        return score(self.similarity(candidate), cer, self.quality(candidate), self.weights)

    def flags(self, index: int, take: Take) -> frozenset[Flag]:
        """All that is known against a take."""
        judged = self.intelligibility.get((index, take))
        return frozenset(filter(None, [take.flag, *(judged.flags if judged else ())]))

    def take_faults(self, index: int, take: Take) -> frozenset[Flag]:
        """The flags that count in the choice. At weight 0 the transcript plays no part in it."""
        if self.weights.intelligibility:
            return self.flags(index, take)
        return frozenset(filter(None, [take.flag]))

    def faults(self, candidate: Candidate) -> frozenset[Flag]:
        return frozenset().union(*(self.take_faults(index, take) for index, take in enumerate(candidate)))

    def is_weak(self, candidate: Candidate) -> bool:
        """Whether a judge that counts in the score sees room for a better take. It has been transcribed."""
        weights, narrator = self.weights, self.consistency
        seconds = sum(take.seconds or 0 for take in candidate)
        return bool(
            (weights.intelligibility and self._phoneme_error_rate(candidate))
            or (weights.similarity and narrator.is_less_similar(self.similarity(candidate), seconds))
            or narrator.sounds_worse(self.quality(candidate), seconds)
        )

    def _score_by_phonemes(self, candidate: Candidate) -> float:
        """What ranks a candidate: its score, with the chunks' error rates by sound in place of the CER."""
        rate = self._phoneme_error_rate(candidate) if candidate in self.votes else 0.0
        return score(self.similarity(candidate), rate, self.quality(candidate), self.weights)

    def _phoneme_error_rate(self, candidate: Candidate) -> float:
        chunks = [self.intelligibility[entry] for entry in enumerate(candidate)]
        return fmean(
            [each.phoneme_error_rate for each in chunks], [each.vote.errors.chars or 1 for each in chunks]
        )

    def _judge(self, chunk: Chunk, take: Take, transcripts: Sequence[str]) -> Intelligibility:
        prepared = self.prepared
        judged = judge_intelligibility(
            chunk.text, chunk.spoken, transcripts, prepared.language, prepared.lexicon, self.max_cer
        )
        # Either sign alone can mislead. Together they leave no doubt.
        is_cut = Flag.ENDING_LOST in judged.flags and take.flag is Flag.ABRUPT_END
        return replace(judged, flags=judged.flags | {Flag.CUT_SHORT}) if is_cut else judged


def judge_intelligibility(
    text: str, spoken: str, transcripts: Sequence[str], language: str, lexicon: Lexicon, max_cer: float
) -> Intelligibility:
    """`spoken` is what the engine was given. A fault at either end needs most recognisers to find it."""
    by_phonemes = vote_by_phonemes(text, transcripts, language, lexicon)
    # Homophones can be spelt in more words or fewer, which the letters would take for a fault.
    to_check = transcripts if by_phonemes.rate else ()
    edges = [edge_errors(spoken, lexicon.respell_transcript(each), language) for each in to_check]
    found = {
        Flag.MISHEARD: by_phonemes.rate > max_cer,
        Flag.WORDS_ADDED: by_phonemes.phonemes_added or majority([each.words_added for each in edges]),
        Flag.ENDING_LOST: majority([each.ending_lost for each in edges]),
    }
    flags = frozenset(flag for flag, present in found.items() if present)
    return Intelligibility(transcripts, vote(text, transcripts, language, lexicon), by_phonemes.rate, flags)


def _is_whole(candidate: Candidate) -> bool:
    return not any(take.is_broken for take in candidate)
