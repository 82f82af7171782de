from pathlib import Path

import pytest

from besttake.text.languages.detection import check_language
from besttake.text.lines import Line

FRENCH = [
    "Le bus est arrivé en retard, et nous sommes rentrés à pied sous la pluie.",
    "Personne n'avait pensé à prendre un manteau pour la soirée.",
    "Ma sœur nous attendait devant la porte avec une tasse de thé.",
] * 3
ENGLISH = [
    "The bus came late, and so we walked all the way home in the rain.",
    "Nobody had thought to bring a coat for the evening.",
    "My sister was waiting at the door with a cup of tea.",
] * 4
CHINESE = ["公交车晚点了，我们只好冒着雨走回家。", "没有人想到要带一件外套。"]
JAPANESE = ["バスがおくれたので、あめのなかをあるいてかえりました。"]
HINGLISH = ["yaar aaj office mein bahut kaam tha, main late aaunga", "tu kya kr rha h, kal milte hain"] * 9
PINYIN = [
    "gong jiao che wan dian le, wo men zhi hao mao zhe yu zou hui jia",
    "mei you ren xiang dao yao dai wai tao",
] * 9


def mismatch(texts, language):
    return check_language([Line(n, text, f"t:{n}") for n, text in enumerate(texts, 1)], language)


@pytest.mark.parametrize(
    ("texts", "language", "found"),
    [
        (CHINESE, "fr", "zh"),
        (FRENCH, "en", "fr"),
        (FRENCH, "zh", "fr"),
        (ENGLISH, "de", "en"),
        (JAPANESE, "zh", "ja"),
    ],
)
def test_a_text_in_another_language_is_detected(texts, language, found):
    assert mismatch(texts, language).is_sure and f"looks like {found}." in mismatch(texts, language).message


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (FRENCH, "fr"),
        (CHINESE, "yue"),
        (JAPANESE, "ja"),
        (HINGLISH, "hi"),
        (ENGLISH, "hi"),
        (PINYIN, "zh"),
        (ENGLISH, "sco"),
        (ENGLISH, "qaa"),
        (["Bonjour.", "Merci beaucoup."], "en"),
        (["α + β = γ", "The word 你好 means hello."], "en"),
        (["Jean-Pierre Lefèvre", "Saint-Étienne-du-Rouvray", "Château de Chenonceau"] * 20, "en"),
        (ENGLISH[:3] + FRENCH[:3], "en"),
    ],
)
def test_plausible_input_is_no_mismatch(texts, language):
    assert mismatch(texts, language) is None


@pytest.mark.parametrize(
    ("texts", "words"), [(FRENCH[:3], "looks like fr"), (ENGLISH + CHINESE, "t:13, t:14")]
)
def test_a_short_text_or_a_part_of_one_gets_only_a_warning(texts, words):
    assert not mismatch(texts, "en").is_sure and words in mismatch(texts, "en").message


def test_a_run_stops_before_any_work_unless_the_lines_state_their_language(project):
    project.write_lines(*CHINESE)
    project.run("--language", "fr").assert_refused("lines.txt:1", "given as fr", "--language zh")
    assert not project.out.exists()
    shown = project.cli("text", "lines.txt", "--language", "fr")
    assert shown.status == 0 and "looks like zh" in shown.err

    Path("t.tsv").write_text("text\tlanguage\n" + "".join(f"{each}\tfr\n" for each in CHINESE), "utf-8")
    stated = project.run("--text", "t.tsv", "--dry-run")
    assert stated.status == 0 and "looks like zh" in stated.err
