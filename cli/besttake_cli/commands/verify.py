from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from besttake_cli.display.terminal import counted, inform, print_json
from besttake_cli.options import Encoding, Json, Submission, Voices, given


def verify(
    submission: Submission,
    text: Annotated[Path | None, Option(metavar="FILE", help="The lines that it should hold.")] = None,
    voices: Voices = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The text's language.")] = None,
    watermark: Annotated[
        bool, Option("--watermark", help="Look for Perth's watermark too. With no --text, in any sound file.")
    ] = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Check a submission.

    Lists missing, extra, misnamed, duplicate, unreadable and silent files.
    """
    from besttake.errors import InputError
    from besttake.job import load_job
    from besttake.plan.assignments import assign
    from besttake.submission.verify import verify_submission, verify_watermarks
    from besttake.text.languages import language_code

    if text and language:
        job = load_job(None, given(text=text, voices=voices, language=language, encoding=encoding))
        count, findings = verify_submission(submission, assign(job), language_code(language), watermark)
    elif watermark and not (text or voices):
        count, findings = verify_watermarks(submission)
    else:
        raise InputError("Give --text, --voices and --language to check a submission, or --watermark alone.")
    for finding in findings:
        if json:
            print_json(asdict(finding))
        else:
            typer.echo(f"{finding.kind}: {finding.file} ({finding.detail})")
    files = f"{counted(count, 'file')} {'expected' if text else 'checked for the watermark'}"
    inform(f"{submission}: {files}, {counted(len(findings), 'fault')} found.")
    if findings:
        raise typer.Exit(1)
