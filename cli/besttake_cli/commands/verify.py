from dataclasses import asdict

import typer

from besttake_cli.options import Encoding, Json, Language, Submission, SubmittedText, Voices
from besttake_cli.terminal import counted, print_json, tell


def verify(
    submission: Submission,
    text: SubmittedText,
    voices: Voices,
    language: Language,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Check a submission.

    Lists missing, extra, misnamed, duplicate, unreadable and silent files.
    """
    from besttake.languages import language_code
    from besttake.text.lines import read_text
    from besttake.verify import verify_submission
    from besttake.voices import find_voices

    lines, names = read_text(text, encoding).lines, find_voices(voices)
    findings = verify_submission(submission, lines, names, language_code(language))
    for finding in findings:
        if json:
            print_json(asdict(finding))
        else:
            typer.echo(f"{finding.kind}: {finding.file} ({finding.detail})")
    expected = counted(len(lines) * len(names), "file")
    tell(f"{submission}: {expected} expected, {counted(len(findings), 'fault')} found.")
    if findings:
        raise typer.Exit(1)
