from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from besttake_cli.display.terminal import print_json
from besttake_cli.options import Encoding, Json, Language


def errors(
    text_file: Annotated[Path, Argument(metavar="TEXT_FILE", help="What should have been said.")],
    heard_file: Annotated[Path, Argument(metavar="HEARD_FILE", help="The transcripts, line for line.")],
    language: Language,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Count word and character errors, just as a run does."""
    from besttake.metrics.error_rates import NO_ERRORS, count_errors
    from besttake.text.languages import language_code
    from besttake.text.readers.files import pair_transcripts, read_text

    code = language_code(language)
    pairs = pair_transcripts(read_text(text_file, encoding), read_text(heard_file, encoding))
    counts = {line.number: count_errors(line.text, transcript, code) for line, transcript in pairs}
    if json:
        for number, count in counts.items():
            print_json({"line": number, **asdict(count)})
        return
    typer.echo("line\tword errors\tWER\tchar errors\tCER")
    for label, count in [*counts.items(), ("all", sum(counts.values(), NO_ERRORS))]:
        words, chars = f"{count.word_errors}/{count.words}", f"{count.char_errors}/{count.chars}"
        typer.echo(f"{label}\t{words}\t{count.wer:.4f}\t{chars}\t{count.cer:.4f}")
