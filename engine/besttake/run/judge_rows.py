"""Each single judge's figure for a line's first and kept takes: those of a panel, and those that audit."""

from asyncio import gather
from functools import partial

from besttake.metrics.error_rates import count_errors
from besttake.results.rows import JudgeRow
from besttake.run.similarity import cosine_to
from besttake.run.takes import TakeCache
from besttake.run.verdicts import AnyJudgeQueue, EmbeddingQueue, QualityQueue
from besttake.search.candidates import Candidate, PreparedLine
from besttake.search.queries import Clip


async def judge_rows(
    cache: TakeCache, line: int, prepared: PreparedLine, first: Candidate | None, kept: Candidate
) -> list[JudgeRow]:
    verdicts, language = cache.verdicts, cache.part.language

    async def row(name: str, judge: AnyJudgeQueue, role: str) -> JudgeRow:
        measure, value, weight = await _judge(cache, judge, prepared, kept)
        before = (await _judge(cache, judge, prepared, first))[1] if first else None
        return JudgeRow(language, cache.voice.name, line, name, role, measure, before, value, weight)

    return await gather(
        *(row(name, judge, "choose") for name, judge in verdicts.panel.items()),
        *(row(name, judge, "audit") for name, judge in verdicts.auditors[language].items()),
    )


async def _judge(
    cache: TakeCache, judge: AnyJudgeQueue, prepared: PreparedLine, candidate: Candidate
) -> tuple[str, float, int]:
    """The measure's name, its value, and the line's weight in a mean."""
    clip = prepared.clip(candidate)
    if isinstance(judge, EmbeddingQueue):
        crops = cache.crops.heldout or cache.crops.selection
        return "similarity", await cosine_to(crops, partial(cache.verdict, clip), judge), 1
    if isinstance(judge, QualityQueue):
        return "quality", await cache.verdict(clip, judge), 1
    transcripts = await gather(*(cache.verdict(Clip((take,)), judge) for take in candidate))
    errors = count_errors(prepared.text, " ".join(transcripts), prepared.language, prepared.lexicon)
    return "cer", errors.cer, errors.chars
