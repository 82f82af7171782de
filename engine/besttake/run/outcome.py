"""Turn a finished contest into a written file and its rows."""

from besttake.audio.encode import to_bytes
from besttake.keys import seed_from
from besttake.results import FlaggedLine, LineResult, LineRow, TakeRow, TranscriptRow, transcript_rows
from besttake.run.supply import Supply
from besttake.run.tally import Tally
from besttake.score import score
from besttake.search.asks import Clip
from besttake.search.selection import Contest, Reading
from besttake.store.outputs import Outputs
from besttake.takes import BROKEN, Flag, spell
from besttake.text.lines import Line
from besttake.writers.names import wav_path


async def write_line(
    line: Line,
    contest: Contest,
    winner: Reading | None,
    supply: Supply,
    outputs: Outputs,
    rate: int,
    tally: Tally,
) -> LineResult:
    language, voice, script = supply.part.language, supply.voice.name, contest.script
    takes, transcripts = _take_rows(line, contest, winner, supply)
    flags = _line_flags(contest, winner)
    flagged = FlaggedLine(language, voice, line.number, flags, written=winner is not None) if flags else None
    if winner is None:
        return LineResult(language, voice, takes, transcripts, flagged)

    stored, file = await supply.stored(script.clip(winner)), wav_path(language, line.number, voice)
    with tally.timing("write"):
        audio = stored.decode().at_rate(rate)
        outputs.write(file, to_bytes(audio, "WAV"))
    hearing, first = contest.hearings[winner], contest.readings[0]
    first_hearing = None if contest.faults(first) & BROKEN else contest.hearings[first]
    row = LineRow(
        language=language,
        voice=voice,
        line=line.number,
        file=file,
        text=line.text,
        heard=hearing.heard,
        cer=hearing.errors.cer,
        wer=hearing.errors.wer,
        similarity=contest.similarity(winner),
        similarity_heldout=await supply.heldout_similarity(script.clip(winner)),
        score=contest.score(winner),
        first_score=contest.score(first) if first_hearing else 0.0,
        engine=winner[0].order.origin.engine,
        slice_start_s=supply.slices[winner[0].order.origin.slice_key].start_s,
        takes=len(takes),
        seconds=audio.seconds,
        flags=flags,
        first_similarity=contest.similarity(first) if first_hearing else None,
        first_similarity_heldout=await supply.heldout_similarity(script.clip(first))
        if first_hearing
        else None,
        first_cer=first_hearing.errors.cer if first_hearing else None,
    )
    return LineResult(
        language,
        voice,
        takes,
        transcripts,
        flagged,
        row,
        hearing.errors,
        first_hearing.errors if first_hearing else None,
    )


def _take_rows(
    line: Line, contest: Contest, winner: Reading | None, supply: Supply
) -> tuple[list[TakeRow], list[TranscriptRow]]:
    rows: list[TakeRow] = []
    transcripts: list[TranscriptRow] = []
    for index, take in dict.fromkeys(entry for reading in contest.readings for entry in enumerate(reading)):
        similarity = contest.similarities.get(Clip((take,)))
        hearing = contest.take_hearings.get((index, take))
        cer = hearing.vote.errors.cer if hearing else None
        row = TakeRow(
            language=supply.part.language,
            voice=supply.voice.name,
            line=line.number,
            chunk=index + 1,
            engine=take.order.origin.engine,
            slice_start_s=supply.slices[take.order.origin.slice_key].start_s,
            seed=seed_from(take.key),
            similarity=similarity,
            cer=cer,
            score=None if similarity is None or cer is None else score(similarity, cer, contest.weight),
            kept=int(winner is not None and winner[index] == take),
            flags=spell(contest.flags(index, take)),
        )
        rows.append(row)
        if hearing:
            heard = dict(zip(supply.part.cast.recognisers, hearing.transcripts, strict=True))
            transcripts += transcript_rows(row, contest.script.chunks[index].text, heard)
    return rows, transcripts


def _line_flags(contest: Contest, winner: Reading | None) -> str:
    """The kept takes' flags or, where none was kept, those of all the takes."""
    readings = [winner] if winner else contest.readings
    flags = {flag for reading in readings for entry in enumerate(reading) for flag in contest.flags(*entry)}
    if contest.script.skipped:
        flags.add(Flag.CHARACTERS_SKIPPED)
    if winner is None:
        flags.add(Flag.NO_USABLE_TAKE if readings else Flag.NOTHING_TO_SAY)
    return spell(flags)
