"""Rules for dates, clock times, scores and decades."""

from besttake.text.languages import Language
from besttake.text.spoken.numbers import apply_repairs, say_number, spell
from besttake.text.spoken.rule import NEVER, Rule, RuleMatch, applies, compiled
from besttake.text.spoken.variants import Variants, concatenate, fill, parse_variants, union

_START = r"(?<!\d|\d[.,:/])"
_END = r"(?!\d|[.:/-]\d)"
_CLOCK = r"(?P<hour>[01]?\d|2[0-4])[:：](?P<minute>[0-5]\d)(?:[:：](?P<second>[0-5]\d))?(?!\d)"

_PAIR = (
    r"(?<!\p{Latin}|[-–])(?P<first>\d{1,3})(?:[:：]|(?P<dash>[-–]))(?P<second>\d{1,3})"
    r"(?!\d|[.,:–-]\d| ?[=%°]|\p{Latin})"
)


def date_rules(language: Language) -> list[Rule]:
    patterns = language.patterns
    return [
        Rule(rf"{_START}(?P<year>[12]\d{{3}})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_END}", _date),
        Rule(
            rf"{_START}(?P<day>\d\d?)([-/.])(?P<month>\d\d?)\2(?P<year>[12]\d{{3}}|(?<=/)\d\d){_END}", _date
        ),
        Rule(_START + patterns.get("short_date", NEVER), _date),
        Rule(rf"{_START}(?!{patterns.get('label', NEVER)}){_PAIR}" if language.scores else NEVER, _score),
        Rule(rf"{_START}(?:{_CLOCK}{patterns.get('after_clock', '')}|{patterns.get('clock', NEVER)})", _time),
        Rule(rf"{_START}(?P<first>\d{{1,3}})[:：](?P<second>\d{{1,3}})(?!\d|[.,:]\d)", _ratio),
        Rule(_START + r"(?<!\p{Latin})" + patterns.get("decade", NEVER), _decade),
    ]


def _date(match: RuleMatch) -> Variants:
    language, year = match.language, match["year"]
    day, month = int(match["day"]), int(match["month"])
    year_last = match.raw.start("day") < match.raw.start("month")
    if year_last and (month > 12 or (language.month_first and day <= 12)):
        day, month = month, day
    if not (1 <= day <= 31 and 1 <= month <= 12):
        return ()
    # Some languages number their months, and CLDR writes those in digits.
    name = parse_variants(
        compiled(r"\d+").sub(spell(month, "cardinal", language)[0], language.months[month - 1])
    )
    if language.month_first:
        days = spell(day, "ordinal", language)
    else:
        days = say_number(str(day), language, match.before, language.phrases.get("after_day", " ") + name[0])
    if not year:
        return match.with_full_stop(concatenate(language.space, days, name))
    years = spell(int(year), "year", language) if len(year) == 4 else say_number(year, language)
    return fill(language.phrases["date"], days, name, years)


def _time(match: RuleMatch) -> Variants:
    language, phrases = match.language, match.language.phrases
    hour, minute = int(match["hour"]), match["minute"] or "00"
    parts = [spell(number, "hour", language) for number in (hour, hour % 12 + 1)]
    parts.insert(1, spell(int(minute), "minute", language))
    usual = "time_00" if minute == "00" else "time_0x" if minute < "10" and "time_0x" in phrases else "time"
    keys = (usual, f"time_{minute}", f"time_{hour % 12 or 12}_{minute}")
    entry = "|".join(phrases[key] for key in keys if key in phrases)
    variants = fill(entry, *parts, plural=hour > 1)
    if match["second"] not in ("", "00"):
        variants = fill(phrases["seconds"], variants, spell(int(match["second"]), "minute", language))
    if match["half"]:
        variants = union(parts[0] if minute == "00" else (), variants)
        variants = concatenate(language.space, variants, parse_variants(phrases[f"{match['half'].lower()}m"]))
    return match.with_full_stop(variants)


def _score(match: RuleMatch) -> Variants:
    """A score such as `3-1`, told from a time or a range by the words around it or by its order."""
    falling = match["dash"] and int(match["second"]) <= int(match["first"]) < 100
    cued = any(applies(cue, match.before, match.after) for cue in match.language.scores)
    return _ratio(match) if cued or falling else ()


def _ratio(match: RuleMatch) -> Variants:
    numbers = (say_number(match[group], match.language) for group in ("first", "second"))
    return fill(match.language.phrases["ratio"], *numbers)


def _decade(match: RuleMatch) -> Variants:
    language = match.language
    years = spell(int(match["decade"]), "year", language)
    return tuple(
        apply_repairs(variant, language)
        for variant in fill(language.phrases["decade"] + match["ending"], years)
    )
