"""One file's figures, in the rows that a run would give it."""

from asyncio import gather
from collections.abc import Sequence

from besttake.audio.sound import Audio
from besttake.keys import samples_key
from besttake.metrics.score import ScoreWeights, mean_cosine, score
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import LineRow, TakeRow, transcript_rows
from besttake.run.verdicts import VerdictCache
from besttake.search.candidates import judge_intelligibility
from besttake.submission.files import Finding
from besttake.submission.score.plan import ScorePlan
from besttake.takes import format_flags
from besttake.voices.crops import Crops
from besttake.voices.recordings import Window


async def score_file(
    plan: ScorePlan, name: str, audio: Audio | Finding, crops: Crops, verdicts: VerdictCache
) -> LineRows:
    """A file that is missing, unreadable or silent has an empty transcript, so omitting one never pays."""
    (line, voice), language = plan.expected[name], plan.language
    transcripts, similarity, heldout = [""] * len(plan.specs.recognisers), None, None
    if isinstance(audio, Audio):
        transcripts, similarity, heldout = await _judge(audio, language, crops, verdicts)
    spoken = line.lexicon.respell(line.text)
    intelligibility = judge_intelligibility(
        line.text, spoken, transcripts, language, line.lexicon, plan.job.max_cer
    )
    vote = intelligibility.vote
    cer, wer = vote.errors.cer, vote.errors.wer
    flags = format_flags(intelligibility.flags) if isinstance(audio, Audio) else audio.kind
    total = score(similarity or 0.0, cer, None, ScoreWeights(plan.job.weight))
    take = TakeRow(language, voice.name, line.number, 1, None, None, None, similarity, cer, total, 1, flags)
    row = LineRow(
        language=language,
        voice=voice.name,
        line=line.number,
        file=name,
        text=line.text,
        heard=vote.transcript,
        cer=cer,
        wer=wer,
        similarity=similarity,
        similarity_heldout=heldout,
        score=total,
        first_score=None,
        engine=None,
        slice_start_s=None,
        takes=1,
        seconds=audio.seconds if isinstance(audio, Audio) else 0.0,
        flags=flags,
        first_similarity=None,
        first_similarity_heldout=None,
        first_cer=None,
    )
    by_recogniser = dict(zip(plan.specs.recognisers, transcripts, strict=True))
    transcribed = list(transcript_rows(take, line.text, by_recogniser, line.lexicon))
    flagged = (
        FlaggedLine(language, voice.name, line.number, flags, isinstance(audio, Audio)) if flags else None
    )
    return LineRows(language, voice.name, [take], transcribed, flagged, row, vote.errors)


async def _judge(
    audio: Audio, language: str, crops: Crops, verdicts: VerdictCache
) -> tuple[list[str], float | None, float | None]:
    """Each recogniser's transcript, and the speaker similarity to the selection and held-out crops."""

    async def similarity_to(windows: Sequence[Window]) -> float | None:
        return mean_cosine(embedding, await verdicts.embed_windows(windows)) if windows else None

    key = samples_key(audio.samples, audio.rate)
    embedding, transcripts = await gather(
        verdicts.embeddings.verdict(key, audio),
        gather(*(queue.verdict(key, audio) for queue in verdicts.transcripts[language])),
    )
    return transcripts, await similarity_to(crops.selection), await similarity_to(crops.heldout)
