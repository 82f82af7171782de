"""How a submission's files are named."""


def wav_name(language: str, line: int, voice: str) -> str:
    return f"{language}_{line:03}_{voice}.wav"


def wav_path(language: str, line: int, voice: str) -> str:
    """Relative to the output folder."""
    return f"{language}/{wav_name(language, line, voice)}"
