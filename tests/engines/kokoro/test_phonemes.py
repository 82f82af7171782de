"""Text to Kokoro's phonemes. The sentences are model-labelled."""

import pytest
import regex

from besttake.engines.kokoro import phonemes
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.phonemes.chinese import pinyin
from besttake.engines.kokoro.phonemes.context_rules import load_table, reading_in_context
from besttake.engines.kokoro.phonemes.english_words import readings_of
from besttake.engines.kokoro.phonemes.ipa import from_ipa
from besttake.engines.registry import engine_spec


def words(text, language="en"):
    return regex.findall(r"[^\s,.!?“”—]+", to_phonemes(text, language))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*Close your eyes.", "klˈOz"),
        ("Stay *close to me.", "klˈOs"),
        ("Last night he *read the will aloud.", "ɹˈɛd"),
        ("Did she *read it?", "ɹˈid"),
        ("Farms *produce milk.", "pɹədˈus"),
        ("They sell fresh *produce.", "pɹˈOdˌus"),
        ("Fusion reactions *combine lighter atoms.", "kəmbˈIn"),
        ("The pipes were made of *lead.", "lˈɛd"),
        ("*Lead the way.", "lˈid"),
        ("The actor took a *bow.", "bˈW"),
        ("She tied a *bow in her hair.", "bˈO"),
        ("I *used to swim here.", "jˈust"),
        ("The key was *used to open it.", "jˈuzd"),
        ("He married a *Polish girl.", "pˈOlɪʃ"),
        ("*Polish your boots.", "pˈɑlɪʃ"),
        ("Option *A is cheaper.", "ˈA"),
        ("Team *A won.", "ˈA"),
        ("*A and B are equal.", "ˈA"),
        ("Solve for *a, then stop.", "ˈA"),
        ("*A dog barked.", "ɐ"),
        ('He said, "*A man came."', "ɐ"),
        ("It Was *A Dark Night", "ɐ"),
        ("Eat *the apple.", "ði"),
        ("Eat *the pear.", "ðə"),
        ("What is *this?", "ðˈɪs"),
        ("Is *this yours?", "ðɪs"),
        ("He left the *US in May.", "jˌuˈɛs"),
        ("Come at nine *AM sharp.", "ˌAˈɛm"),
        ("Buy two *GPUs today.", "ʤˌipˌijˈuz"),
        ("It is *Queequeg's.", "kwˈikwɛɡz"),
        ("She *texted and left.", "tˈɛkstᵻd"),
        ("Some *butter, please.", "bˈʌTəɹ"),
    ],
)
def test_an_english_word_is_read_as_its_sentence_needs(text, expected):
    assert words(text.replace("*", ""))[text[: text.index("*")].count(" ")] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("这条路很*长。", "chang2"),
        ("孩子*长得很快。", "zhang3"),
        ("请看第二*行。", "hang2"),
        ("这样做不*行。", "xing2"),
        ("他在银*行工作。", "hang2"),
        ("他高兴*地笑了。", "de5"),
        ("这块*地很肥。", "di4"),
        ("他跑*得很快。", "de5"),
        ("我*得走了。", "dei3"),
        ("他*得了第一名。", "de2"),
        ("借的钱要*还。", "huan2"),
        ("那*只鸟飞了。", "zhi1"),
        ("他被选*为班长。", "wei2"),
        ("OK，*绿色。", "lv4"),
    ],
)
def test_a_chinese_character_is_read_as_its_sentence_needs(text, expected):
    assert pinyin(text.replace("*", ""))[text.index("*")] == expected


def test_chinese_has_kokoros_tones_and_punctuation():
    assert to_phonemes("请看第二行。", "zh") == "ʨʰi↓ŋ kʰa↘n ti↘ɚ↘xa↗ŋ."


@pytest.mark.parametrize("dash", ["--", " -- ", "---", " - ", " – ", "—"])
@pytest.mark.parametrize(("language", "text"), [("en", "him{}long"), ("fr", "lui{}non"), ("zh", "他{}不")])
def test_a_typed_dash_is_a_pause(language, text, dash):
    assert to_phonemes(text.format(dash), language).count("— ") == 1


def test_a_hyphen_is_no_pause():
    assert "—" not in to_phonemes("A well-known sky-high e-mail.", "en")


@pytest.mark.parametrize(
    "text", ["", "'", "...", '"\'-"', "É", "é.à.", "x's's", "[a](//)", "-'a'-", "ß 7 〇"]
)
@pytest.mark.parametrize("language", ["en", "fr", "zh"])
def test_odd_text_is_no_error(language, text):
    assert "DEFAULT" not in to_phonemes(text, language)


@pytest.mark.parametrize(
    ("language", "ipa", "expected"),
    [
        ("en", "kˈOkəɹO", "kˈOkəɹO"),
        ("en", "ˈkoʊ.kə.roʊ", "kˈOkəɹO"),
        ("en", "'kwi:kweg", "kwˈikwɛɡ"),
        ("en", "ˈt͡ʃɝtʃɪl", "ʧˈɜɹʧɪl"),
        ("fr", "bɔ̃ˈʒuʁ", "bɔ̃ʒˈuʁ"),
        ("zh", "ʈʂʰaŋ˧˥", "ꭧʰaŋ↗"),
    ],
)
def test_ordinary_ipa_becomes_kokoros_symbols(language, ipa, expected):
    assert from_ipa(ipa, language) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The [Ng](/ˈɪŋ/)'s hat.", "ði ˈɪŋz hˈæt."),
        ("fr", "Oui, l'[Ys](/ˈis/).", "wˈi, lˈis."),
        ("zh", "姓[单](/ʂa↘n/)。", "ɕi↘ŋ ʂa↘n."),
    ],
)
def test_given_phonemes_take_their_words_place(language, text, expected):
    assert to_phonemes(text, language) == expected


@pytest.mark.parametrize("table", ["heteronyms", "polyphones"])
def test_every_rule_compiles_and_gives_a_reading_that_its_word_has(table):
    for word, rules in load_table(table)["rules"].items():
        reading_in_context(table, word, "", "")
        keys = {reading for reading, *_ in rules if regex.fullmatch("[A-Z]{3,}", reading)}
        assert word == "ANY" or not keys or keys <= readings_of(word).keys(), word


def test_the_version_of_the_phonemes_is_in_the_takes_keys(monkeypatch):
    spec = engine_spec("kokoro", "en", {})
    before = spec.settings([])
    monkeypatch.setattr(phonemes, "VERSION", phonemes.VERSION + 1)
    assert spec.settings([]) != before
