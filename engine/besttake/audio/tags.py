"""Tell besttake's own sound files from anyone else's."""

from pathlib import Path

from besttake.audio.encode import SYNTHETIC


def is_synthetic(path: Path) -> bool:
    """Whether it is a sound file with besttake's comment."""
    import av

    try:
        with (
            path.open("rb") as file,
            av.open(
                file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace"
            ) as container,
        ):
            # Ogg keeps its tags with the stream.
            tags = [container.metadata, *(stream.metadata for stream in container.streams.audio)]
    except (av.FFmpegError, OSError, ValueError):
        return False
    return any(
        name.lower() == "comment" and text == SYNTHETIC for each in tags for name, text in each.items()
    )
