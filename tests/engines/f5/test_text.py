"""What each published checkpoint is given to read, with F5's base vocabulary and the letters that it adds."""

import pytest
import regex

from besttake.engines.f5.checkpoints import PUBLISHED
from besttake.engines.f5.spec import F5Spec, Options
from besttake.engines.f5.tokens import read_vocabulary
from besttake.models.weights import Weights
from besttake.search.sentences import SENTENCES
from tests.support.tiny_models import base_symbols

ADDED = [chr(code) for code in (*range(0x900, 0x980), *range(0xB80, 0xC00), *range(0x3041, 0x30FD))]


@pytest.fixture
def checkpoint(tmp_path):
    """The spec for a language, its weights, and a function that shows a text as its tokens."""

    def configure(language, **options):
        spec, symbols = F5Spec.configure("f5", language, Options(**options)), base_symbols()
        if language in ("hi", "ja", "ta"):
            symbols = list(dict.fromkeys([*symbols, *ADDED]))
        (path := tmp_path / spec.checkpoint.vocab).parent.mkdir(exist_ok=True)
        path.write_text("\n".join(symbols), encoding="utf-8")
        weights = Weights(spec.source, tmp_path, "")
        encode = read_vocabulary(weights, spec.checkpoint).encode
        return spec, [weights], lambda text: "".join(symbols[token] for token in encode(text))

    return configure


@pytest.mark.parametrize(
    ("language", "text", "spelt"),
    [
        ("es", "Hola, Madrid. ÉL", "hola, madrid. él"),
        ("ru", "Москва", "москва"),
        ("ja", "今日は東京で コーヒーを飲む。", "きょうはとうきょうで コーヒーをのむ。"),
        ("en", "Hello, Madrid", "Hello, Madrid"),
    ],
)
def test_text_is_spelt_as_the_checkpoint_was_trained(checkpoint, language, text, spelt):
    spec, weights, tokens = checkpoint(language)
    assert (tokens(text), spec.unspeakable(text, weights)) == (spelt, "")


def test_a_kanji_with_no_reading_is_reported(checkpoint):
    spec, weights, _ = checkpoint("ja")
    assert spec.unspeakable("雨と彁", weights) == "彁"


def test_only_a_respelt_checkpoint_has_that_in_its_keys():
    plain = F5Spec.configure("f5", "en", Options()).settings([]).keys()
    assert F5Spec.configure("f5", "es", Options()).settings([]).keys() - plain == {"lowercase"}
    assert F5Spec.configure("f5", "ja", Options()).settings([]).keys() - plain == {"kana"}
    assert F5Spec.configure("f5", "es", Options(lowercase=False)).settings([]).keys() == plain


@pytest.mark.parametrize(
    ("language", "voice", "transcript", "given"),
    [
        ("en", "hi", "आज मौसम अच्छा है।", "aaj mausam acchaa hai।"),
        ("en", "ja", "東京の雨", "toukyounoame"),
        ("en", "ru", "Как дела?", "Kak dela?"),
        ("en", "ko", "오늘", "oneul"),
        ("ja", "zh", "天气", "tianqi"),
        ("es", "es", "Tengo 21 libros.", "Tengo veintiún libros."),
        ("es", "en", "It is 5%.", "It is five percent."),
        ("ta", "en", "good morning", "गुड मॉर्निंग"),
    ],
)
@pytest.mark.slow
def test_a_transcript_is_respelt_by_its_sound(checkpoint, language, voice, transcript, given):
    spec, weights, _ = checkpoint(language)
    assert spec.prepare_transcript(transcript, voice, weights) == given


@pytest.mark.slow
@pytest.mark.parametrize("language", ["de", "en", "es", "fr", "hi", "ja", "ru", "ta", "zh"])
def test_no_letter_of_any_voices_transcript_becomes_a_space(checkpoint, language):
    spec, weights, _ = checkpoint(language)
    for voice, sentences in SENTENCES.items():
        given = spec.prepare_transcript(" ".join(sentences), voice, weights)
        assert not regex.search(r"[\p{L}\p{M}]", spec.unspeakable(given, weights)), voice


@pytest.mark.parametrize(
    ("language", "voice"),
    [("en", "en"), ("en", "zh"), ("fr", "de"), ("hi", "en"), ("hi", "hi"), ("ru", "ru")],
)
def test_a_transcript_that_it_reads_is_unchanged_so_that_its_takes_keep_their_keys(
    checkpoint, language, voice
):
    spec, weights, _ = checkpoint(language)
    transcript = " ".join(SENTENCES[voice])
    assert spec.prepare_transcript(transcript, voice, weights) == transcript


def test_a_listed_checkpoint_is_pinned_and_another_file_is_not():
    listed, other = (F5Spec.configure("f5", "en", Options(weights=name)) for name in (None, "new/model.pt"))
    assert all(files.revision for files in listed.files)
    assert other.files[0].revision is None


@pytest.mark.parametrize("row", PUBLISHED, ids=lambda row: row.weights)
def test_naming_a_rows_weights_gives_that_row(row):
    options = Options(model=row.source, weights=row.weights)
    assert F5Spec.configure("f5", row.languages[0], options).checkpoint == row
