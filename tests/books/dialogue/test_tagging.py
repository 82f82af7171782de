"""Each case is a chapter, with a paragraph on each row and its speech between braces."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from besttake.books.dialogue.quotations import MAX_PARAGRAPHS
from besttake.books.dialogue.tagging import tag_dialogue
from besttake.books.parse.sections import PlacedBlock, Section
from besttake.text.document import BlockKind

CASES = {
    "en": [
        '{"Come in,"} she said. {"It is late."}',
        "{“Come in,”} she said, {“and sit.”}",
        "{“Hast seen him?”} he cried; {“hast seen”;} and he turned.",
        "He turned and said {“Go home”.}",
        "{“I only—”} he began.",
        '{"I only—"} he began. {"—wanted tea."}',
        "{‘Come in,’} she said. {‘It’s late.’}",
        "{'Come in,'} she said. {'It's late.'}",
        "{‘’Tis the boys’ hats I’m goin’ for,’} said Tom.",
        "{'Give 'em the boys' hats,'} said Tom.",
        "{‘Tis late,’} he said.",
        "{‘Hello’,} he said, and took the boys’ hats.",
        "’Tis said the boys’ hats were goin’ cheap in the ’90s.",
        "'Tis said the boys' hats went 'round the hall, and rock 'n' roll with 'em.",
        "{“She said ‘no’ and ‘never,’ twice,”} he said.",
        "{‘She said “it’s ‘fine’,” twice,’} he said.",
        "{\"She said, 'Go.'\"} He nodded.",
        "{“She said “no” to me,”} he said.",
        'The board was 12" wide and 6\' 2" long. {"Cut it,"} he said.',
        '{"I need a 12" board,"} he said.',
        "The so-called “experts” had read “Moby Dick,” and the ‘Times’ too.",
        "She had read “Emma,” “Persuasion,” and little else.",
        "“Emma” is a novel. It was on a ship called “Who Goes There?” that he read it.",
        "It had a label ({“which is new,”} said Alice).",
        "She began, in a low voice, {“If you please—”} He ran.",
        "He asked for the “good” wine.",
        "{“It began at sea.}\n{“It ended there.”}\nHe sat down.",
        "{‘It began at sea.}\n{‘It ended there.’} He sat down.",
        "He sang: {“Row the boat,}\n{Row it home,}\n{Row it now.”} Then he slept.",
        "{“It began at sea.}\nHe sat down.\nRain fell. {“Go on,”} she said.\nHe slept.",
        '{"It began at sea.}\nHe sat down.\nRain fell. {"Go on,"} she said.\nHe slept.',
        "It began at sea.”\nHe sat down. {“Go on,”} she said.",
        "{—Come up,} he said. {It is late.}\n{—No.}",
        "{“Very like a whale.”}\n—Hamlet.",
        "- Buy milk.\n- Buy eggs.",
    ],
    "fr": [
        "{« Viens »,} dit-il. {« Il est tard. »}",
        "Il dit\u00a0: {«\u202fViens\u202f!\u202f»} Puis il sortit.",
        "{« Viens,} dit-il, {il est tard. »}",
        "{— Viens,} dit-il, {il est tard.}\n{— Pourquoi ?} demanda Marie.\nIl sortit.",
        "{— Non !} s’écria-t-elle en riant. {Jamais.}",
        "{— Alors, vient-il ce soir ?}",
        "{- Oui,} répondit M. Martin.",
        "{« Viens.}\n{— Non.}\n{— Si. »}\nIl sortit.",
        "{« Il pleuvait.}\n{» Nous sommes partis.}\n{» Voilà tout. »} Il se tut.",
        "L’heure de la « géo », qu’il aimait – un peu – sonna.",
        "Il faut :\n— du pain ;\n— du vin.",
    ],
    "de": [
        "{„Komm“,} sagte er. {„Es ist spät.“}",
        "{»Komm«,} sagte er. {»Sie rief ›nein‹ und ging.«}",
        "{„Sie rief ‚nein‘, und wie geht’s?“} Er las den „Faust“ nicht.",
        "{«Komm»,} sagte er.",
    ],
    "es": [
        "{—Ven} —dijo él—. {Es tarde.}\n{—¿Por qué?} —preguntó ella.",
        "{—Ven} —dijo él— {y siéntate.}",
        "La casa —vieja y fría— dormía.",
    ],
    "ru": [
        "{— Иди,} — сказал он. {— Уже поздно.}",
        "{— Москва — столица,} — сказал он, {— и всё.}",
        "{«Иди,} — сказал он, {— уже поздно».}",
        "Он читал «Войну и мир» всю ночь.",
    ],
    "pl": ["{— Chodź} — powiedział. {— Jest późno.}", "{„Chodź”} — powiedział."],
    "sv": ["{”Kom”,} sa han."],
    "zh": [
        "他说：{“你好。”}她笑了。",
        "{“走吧，”}他说，{“天黑了。”}",
        "所谓的“专家”来了。",
        '他说：{"你好。"}她笑了。',
    ],
    "ja": ["{「行こう」}と彼は言った。", "{「『こころ』を読んだ」}", "いわゆる「専門家」が来た。"],
    "ar": ["قال: {«تعال إلى هنا».}", "علينا أن نفهم كيف «يعمل» السرطان."],
}


def tag(chapter, language="en", kind=BlockKind.PARAGRAPH):
    section = Section("", [PlacedBlock(kind, text) for text in chapter.split("\n")])
    return "\n".join(block.text for block in tag_dialogue(section, language).blocks)


def with_tags(marked):
    return marked.replace("{", "[voice:dialogue]").replace("}", "[/voice]")


def bare(marked):
    return marked.replace("{", "").replace("}", "")


@pytest.mark.parametrize(("language", "marked"), [(code, each) for code in CASES for each in CASES[code]])
def test_speech_is_tagged(language, marked):
    assert tag(bare(marked), language) == with_tags(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "[voice:ahab]“Hast seen him?”[/voice] he cried. {“No,”} said Flask.",
        "“[voice:ahab]Hast seen him?[/voice]” he cried.",
        "[voice:ahab]Listen.\n“Go,” he said.[/voice]\n{“No.”}",
        "{“He wrote}[voice:ahab] come home [/voice]{and no more.”}",
    ],
)
def test_a_passage_that_has_a_tag_keeps_its_voice(marked):
    assert tag(bare(marked)) == with_tags(marked)


def test_a_heading_is_the_narrators():
    assert tag("“Who Goes There?”", kind=BlockKind.HEADING) == "“Who Goes There?”"


def test_a_stray_closing_mark_far_on_does_not_close_a_quotation():
    marked = "{“It began.}\n" + "Rain fell.\n" * MAX_PARAGRAPHS + "It ended.”"
    assert tag(bare(marked)) == with_tags(marked)


@given(st.text("“”„«»‘’'\"「」—–- \n,.!:aA1好", max_size=40), st.sampled_from(list(CASES)))
def test_tagging_changes_no_text(chapter, language):
    assert tag(chapter, language).replace("[voice:dialogue]", "").replace("[/voice]", "") == chapter
