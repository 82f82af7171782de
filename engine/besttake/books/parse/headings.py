"""Know a heading by its words, where no markup says that it is one."""

import regex

PART, CHAPTER, SECTION = 1, 2, 3
LONGEST = 80
BARE_NUMBER = regex.compile(r"\d{1,4}|[IVXLC]{1,8}\.?|\d{1,3}\.")

_NUMBER = (
    r"(?:\d+|[IVXLC]+|(?i:the )?(?i:(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"thir|fif|twent|fort|first|second|last|premi|un|deux|troi|eins|zwei|drei|uno|dos|tres)[\p{L}-]*))\b"
)
_TITLE = r"""(?:[.:]?|\s*[.:—–-]+\s*\S.*|,?\s+[\p{Lu}\p{Pi}\p{Ps}"'].*)"""
_HAN_NUMBER = r"(?:正文\s*)?第[\d〇零一二三四五六七八九十百千两]+"
# Run on without a space, these characters also open ordinary words, such as "round" and "lesson".
_HAN_TITLE = r"(?:[\s：:·][^。]{1,40})?"
_NAMES = {
    # "Book" and "part" are everyday words too, so one that goes on as a sentence is not taken for a heading.
    PART: regex.compile(
        r"(?=\p{Lu})(?!.*\p{Ll}+ \p{Ll}+[.!?]$)"
        r"(?i:part|book|volume|act|partie|livre|teil|buch|parte|libro|часть)"
        rf"\s+{_NUMBER}{_TITLE}|{_HAN_NUMBER}[卷部]{_HAN_TITLE}|الباب\s(?:ال\w+|\d+)[^.!؟]{{0,40}}"
    ),
    CHAPTER: regex.compile(
        r"(?=\p{Lu})(?i:chapter|ch\.|stave|canto|letter|chapitre|kapitel|cap[ií]tulo|capitolo|rozdział|bab|глава)"
        rf"\s+{_NUMBER}{_TITLE}|chapter {_NUMBER}"
        r"|(?=\p{Lu})(?i:prolog(?:ue)?|[ée]pilog(?:ue)?|interlude|pr[ée]face|foreword|introduction|afterword|"
        r"appendix|acknowledge?ments|vorwort|nachwort|pr[óo]logo|ep[ií]logo)(?:[.:]?|\s*[:—–]\s*\S.*)"
        rf"|{_HAN_NUMBER}(?:[章回节節]{_HAN_TITLE}|章\p{{Han}}{{1,12}})|(?:序言|前言|序章|楔子|尾声|后记|番外){_HAN_TITLE}"
        r"|الفصل\s(?:ال\w+|\d+)[^.!؟]{0,40}|अध्याय\s[^.।]{1,40}"
    ),
}


def named_level(text: str) -> int:
    """`PART`, `CHAPTER`, or 0 for a text that calls itself neither."""
    return next((level for level, name in _NAMES.items() if len(text) <= LONGEST and name.fullmatch(text)), 0)
