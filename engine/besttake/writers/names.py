"""How a submission's files are named."""


def wav_name(language: str, line: int, voice: str) -> str:
    return f"{language}_{line:03}_{voice}.wav"
