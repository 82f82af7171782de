"""Rules for dates, clock times, scores and decades."""

from besttake.text.languages import Language
from besttake.text.spoken.numbers import repair, say_number, spell
from besttake.text.spoken.reading import Reading, either, fill, in_turn, ways
from besttake.text.spoken.rule import NEVER, Place, Rule, applies, compiled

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


def _date(place: Place) -> Reading:
    language, year = place.language, place["year"]
    day, month = int(place["day"]), int(place["month"])
    year_last = place.match.start("day") < place.match.start("month")
    if year_last and (month > 12 or (language.month_first and day <= 12)):
        day, month = month, day
    if not (1 <= day <= 31 and 1 <= month <= 12):
        return ()
    # Some languages number their months, and CLDR writes those in digits.
    name = ways(compiled(r"\d+").sub(spell(month, "cardinal", language)[0], language.months[month - 1]))
    if language.month_first:
        said = spell(day, "ordinal", language)
    else:
        said = say_number(str(day), language, place.before, language.phrases.get("after_day", " ") + name[0])
    if not year:
        return place.keeping_stop(in_turn(language.space, said, name))
    years = spell(int(year), "year", language) if len(year) == 4 else say_number(year, language)
    return fill(language.phrases["date"], said, name, years)


def _time(place: Place) -> Reading:
    language, phrases = place.language, place.language.phrases
    hour, minute = int(place["hour"]), place["minute"] or "00"
    parts = [spell(number, "hour", language) for number in (hour, hour % 12 + 1)]
    parts.insert(1, spell(int(minute), "minute", language))
    usual = "time_00" if minute == "00" else "time_0x" if minute < "10" and "time_0x" in phrases else "time"
    keys = (usual, f"time_{minute}", f"time_{hour % 12 or 12}_{minute}")
    entry = "|".join(phrases[key] for key in keys if key in phrases)
    reading = fill(entry, *parts, plural=hour > 1)
    if place["second"] not in ("", "00"):
        reading = fill(phrases["seconds"], reading, spell(int(place["second"]), "minute", language))
    if place["half"]:
        reading = either(parts[0] if minute == "00" else (), reading)
        reading = in_turn(language.space, reading, ways(phrases[f"{place['half'].lower()}m"]))
    return place.keeping_stop(reading)


def _score(place: Place) -> Reading:
    """Two numbers that are no time and no range, to judge by the words around them or by their order."""
    falling = place["dash"] and int(place["second"]) <= int(place["first"]) < 100
    cued = any(applies(cue, place.before, place.after) for cue in place.language.scores)
    return _ratio(place) if cued or falling else ()


def _ratio(place: Place) -> Reading:
    numbers = (say_number(place[group], place.language) for group in ("first", "second"))
    return fill(place.language.phrases["ratio"], *numbers)


def _decade(place: Place) -> Reading:
    language = place.language
    years = spell(int(place["decade"]), "year", language)
    return tuple(repair(way, language) for way in fill(language.phrases["decade"] + place["ending"], years))
