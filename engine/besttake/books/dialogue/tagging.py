"""Put voice tags round a chapter's dialogue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from besttake.books.dialogue.dashes import Span, dash_paragraphs, spoken_parts
from besttake.books.dialogue.quotations import find_quotations
from besttake.books.dialogue.speech import is_speech
from besttake.books.parse.sections import Section
from besttake.books.parse.voice_tags import DIALOGUE, VOICE_TAG, tagged
from besttake.text.document import BlockKind

_TRAILING_PUNCTUATION = regex.compile(r"(?:\s?[,.;:!?…،؛؟，。])*")


def tag_dialogue(section: Section, language: str) -> Section:
    """Headings stay the narrator's, and a passage that has a tag already keeps its voice."""
    blocks = list(section.blocks)
    read = [at for at, block in enumerate(blocks) if block.is_read]
    texts = [VOICE_TAG.sub("", blocks[at].text) * (blocks[at].kind is BlockKind.PARAGRAPH) for at in read]
    spans = find_speech(texts, language)
    is_tagged = False
    for index, at in enumerate(read):
        text, done, offset = blocks[at].text, 0, 0
        pieces: list[str] = []
        for tag in (*VOICE_TAG.finditer(text), None):
            part = text[done : tag.start() if tag else len(text)]
            own = [(max(0, start - offset), max(0, end - offset)) for start, end in spans.get(index, ())]
            pieces += [part] if is_tagged else _with_tags(part, own)
            if tag:
                pieces.append(tag[0])
                done, offset, is_tagged = tag.end(), offset + len(part), bool(tag[1])
        blocks[at] = replace(blocks[at], text="".join(pieces))
    return replace(section, blocks=blocks)


def find_speech(paragraphs: Sequence[str], language: str) -> dict[int, list[Span]]:
    """Where there is speech, by the paragraph's index."""
    spans: dict[int, list[Span]] = defaultdict(list)
    quotations = list(find_quotations(paragraphs))
    dashed = dash_paragraphs(paragraphs, language, len({each.paragraph for each in quotations}))
    last_speech: int | None = None
    for quotation in quotations:
        at, text = quotation.paragraph, paragraphs[quotation.paragraph]
        if at in dashed and quotation.start:
            continue
        dashed.discard(at)
        last_speech = at if is_speech(text, quotation, follows_speech=last_speech == at) else None
        if last_speech is not None:
            end = _TRAILING_PUNCTUATION.match(text, quotation.end).end()
            spans[at] += spoken_parts(text, (quotation.start, end), language, is_quoted=True)
    for at in dashed:
        spans[at] += spoken_parts(paragraphs[at], (0, len(paragraphs[at])), language, is_quoted=False)
    return dict(spans)


def _with_tags(text: str, spans: Sequence[Span]) -> Iterator[str]:
    done = 0
    for start, end in spans:
        speech = text[start:end].strip()
        if any(map(str.isalnum, speech)):
            at = text.index(speech, start)
            yield text[done:at] + tagged(speech, DIALOGUE)
            done = at + len(speech)
    yield text[done:]
