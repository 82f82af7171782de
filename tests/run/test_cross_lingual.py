"""What an engine is given when the voice is in another language than the text."""

import pytest

from besttake.engines.qwen3_tts.spec import LANGUAGE_NAMES, Options, Qwen3Spec
from besttake.search.sentences import SENTENCES
from besttake.text.languages.detection import likeliest_language
from tests.conftest import LINES
from tests.support.stand_ins import Reader, StandInEngine, as_asked, tone_saying, words_in

FRENCH, ENGLISH = " ".join(SENTENCES["fr"][:2]), " ".join(SENTENCES["en"][:2])


@pytest.fixture
def voice_says(monkeypatch):
    def say(transcript):
        def transcribe(reader, clips, language):
            return [words_in(clip) or transcript for clip in clips]

        monkeypatch.setattr(Reader, "transcribe", transcribe)

    return say


@pytest.fixture
def prompted_as_qwen3(monkeypatch):
    """Gives the stand-in engine Qwen3-TTS's choice of prompts."""

    def configure(**options):
        spec = Qwen3Spec.configure("qwen3-tts", "en", Options(**options))
        for name in ("needs_transcript", "cross_lingual_variants", "uses_transcript"):
            monkeypatch.setattr(StandInEngine, name, getattr(spec, name))

    return configure


def mumbling_with_a_transcript(request):
    words = "mumble" if request.slice.transcript else request.spoken
    return tone_saying(words, as_asked(request).seconds - 0.6, 200)


def prompts(stand_ins, texts):
    return {bool(request.slice.transcript) for request in stand_ins.requests if request.spoken in texts}


@pytest.mark.parametrize(
    ("voice", "options", "auditioned", "used"),
    [
        (FRENCH, {}, {True, False}, {False}),
        (ENGLISH, {}, {True}, {True}),
        (FRENCH, {"transcript": True}, {True}, {True}),
        (ENGLISH, {"transcript": False}, {False}, {False}),
    ],
)
def test_qwen3s_prompts_compete_only_across_languages_and_if_the_job_leaves_it_open(
    project, stand_ins, voice_says, prompted_as_qwen3, voice, options, auditioned, used
):
    voice_says(voice)
    prompted_as_qwen3(**options)
    stand_ins.perform = mumbling_with_a_transcript
    outcome = project.run("--takes", 1)
    assert (prompts(stand_ins, SENTENCES["en"]), prompts(stand_ins, LINES)) == (auditioned, used)
    assert ("its variant 'no-transcript'" in outcome.err) == (len(auditioned) == 2)
    assert project.run("--takes", 1).json["takes_made"] == 0


def test_where_the_transcript_is_as_good_its_stored_takes_are_used(
    project, stand_ins, voice_says, prompted_as_qwen3
):
    voice_says(FRENCH)
    stand_ins.perform = lambda request: tone_saying(request.spoken, as_asked(request).seconds - 0.6, 200)
    prompted_as_qwen3(transcript=True)
    project.run()
    stand_ins.forget()
    prompted_as_qwen3()
    assert project.run("--replace").status == 0
    assert [request.variant for request in stand_ins.requests] == ["no-transcript"] * 3


def test_a_stated_language_is_believed_and_its_takes_are_planned(
    project, stand_ins, voice_says, prompted_as_qwen3
):
    voice_says(ENGLISH)
    prompted_as_qwen3()
    same, other = (project.run("--dry-run", "--voice-language", code).json for code in ("en", "de"))
    assert other["takes_planned"] == same["takes_planned"] + 6
    project.run("--voice-language", "de")
    assert prompts(stand_ins, SENTENCES["en"]) == {True, False}


@pytest.mark.parametrize(("voice", "variant"), [(FRENCH, "foreign"), (ENGLISH, "")])
def test_a_lone_variant_needs_no_audition(project, stand_ins, voice_says, monkeypatch, voice, variant):
    voice_says(voice)
    monkeypatch.setattr(StandInEngine, "cross_lingual_variants", ("foreign",))
    project.configure("audition = 0")
    project.run()
    assert {request.variant for request in stand_ins.requests} == {variant}


@pytest.mark.parametrize("language", LANGUAGE_NAMES)
def test_two_sentences_tell_each_of_qwen3s_languages_from_the_others(language):
    transcript = " ".join(SENTENCES[language][:2])
    assert {likeliest_language(transcript, expected) for expected in LANGUAGE_NAMES} == {language}


@pytest.mark.parametrize("transcript", ["", "Okay.", "♪"])
def test_a_transcript_that_shows_nothing_counts_as_the_texts_language(transcript):
    assert likeliest_language(transcript, "de") == "de"


def test_an_engine_gets_the_transcript_as_it_has_prepared_it(project, stand_ins, voice_says, monkeypatch):
    voice_says(FRENCH)
    monkeypatch.setattr(StandInEngine, "prepare_transcript", lambda _, text, code, weights: f"{code}: {text}")
    project.configure("[engines.stand-in]\nneeds_transcript = true")
    project.run("--takes", 1)
    assert {request.slice.transcript for request in stand_ins.requests} == {f"fr: {FRENCH}"}
