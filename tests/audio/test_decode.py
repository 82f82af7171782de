import av
import numpy as np
import pytest
import soundfile

from besttake.audio.decode import Recording
from besttake.errors import InputError
from tests.support.stand_ins import babble, pitch_of

RATE = 48_000
SPEECH = babble(4, rate=RATE)
NOTHING = np.zeros_like(SPEECH)


@pytest.mark.parametrize(
    "channels",
    [
        [SPEECH],
        [SPEECH, SPEECH],
        [NOTHING, SPEECH],
        [SPEECH, -SPEECH],
        [NOTHING, NOTHING, SPEECH, NOTHING, NOTHING, NOTHING],
        [NOTHING] * 9 + [SPEECH],
    ],
)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_speech_survives_any_channels_and_depth(tmp_path, channels, subtype):
    soundfile.write(tmp_path / "a.wav", np.transpose(channels), RATE, subtype)
    audio = Recording(tmp_path / "a.wav").read()
    assert audio.rate == RATE
    assert np.abs(audio.samples - SPEECH).max() < 1e-4


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("ipod", "aac"), ("ogg", "libopus")])
def test_compressed_recordings_are_read_by_content_whatever_their_name(tmp_path, container, codec):
    path = tmp_path / "take: one.wav"
    with av.open(str(path), "w", format=container) as file:
        stream = file.add_stream(codec, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(SPEECH[None], "flt", "mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])

    audio = Recording(path).read()

    assert audio.seconds == pytest.approx(4, abs=0.06)
    assert pitch_of(audio) == pytest.approx(pitch_of(type(audio)(SPEECH, RATE)), rel=0.02)


def test_a_playlist_cannot_pull_in_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("private.wav", SPEECH, RATE)
    (tmp_path / "voice.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(InputError, match="cannot be read as audio"):
        Recording(tmp_path / "voice.wav").read()
