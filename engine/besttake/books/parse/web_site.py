"""Find what a site puts around a saved page: its menus, banners, sidebars and readers' comments."""

import regex
from bs4 import Tag

from besttake.text.document import Block, BlockKind, Omission
from besttake.text.html.omissions import attribute_words

_ROLES = frozenset(("banner", "contentinfo", "navigation", "search", "dialog", "menu", "menubar"))
_CONTROLS = ("button", "select", "textarea", "dialog")
_NAME = regex.compile(
    r"(?:site|global|post|entry|story|jp)?[-_]?(?:comments(?:-area|-section)?|comment-?list|sidebar|breadcrumbs?|"
    r"related(?:[-_]?(?:posts|coverage|stories|articles|links))?|share(?:daddy|[-_]?(?:tools|buttons|bar))?|"
    r"cookie-(?:banner|notice|consent)|newsletter|advert(?:isement)?s?|skip-link|mw-editsection)"
)


def remove_site(page: Tag) -> list[Block]:
    """Take those parts out of the page, and return their text as omitted."""
    tags, whole = page.find_all(), _length(page)
    # In a book, which loads no scripts, a class such as "sidebar" or "comments" is part of the text.
    is_site = any(tag.name == "script" and tag.has_attr("src") for tag in tags)
    parts = [tag for tag in tags if _is_of_site(tag, is_site)]
    for main in (_only(tags, "main", whole), _only(tags, "article", whole) if is_site else None):
        for tag in (main, *main.parents) if main else ():
            siblings = (*tag.find_previous_siblings(), *tag.find_next_siblings())
            parts += filter(_is_outside_story, siblings)
    # A tag that is never closed may hold the whole book.
    texts = (tag.extract().get_text(" ").split() for tag in _distinct(parts) if _length(tag) < whole / 2)
    return [Block(BlockKind.PARAGRAPH, " ".join(words), omission=Omission.SITE) for words in texts if words]


def _is_of_site(tag: Tag, is_site: bool) -> bool:
    if tag.name in _CONTROLS or _ROLES.intersection(attribute_words(tag, "role")):
        return not _has_title(tag)
    if tag.name == "footer" and tag.parent and tag.parent.name == "body":
        return True
    return is_site and any(map(_NAME.fullmatch, attribute_words(tag, "class") + attribute_words(tag, "id")))


def _only(tags: list[Tag], name: str, whole: int) -> Tag | None:
    """The tag of this name or role that holds the story, if any others are only teasers."""
    found = sorted((tag for tag in tags if name in (tag.name, tag.get("role"))), key=_length, reverse=True)
    if not found or (size := _length(found[0])) < whole / 4:
        return None
    others = (tag for tag in found[1:] if not any(parent is found[0] for parent in tag.parents))
    return found[0] if all(_length(tag) < min(500, size / 4) for tag in others) else None


def _is_outside_story(tag: Tag) -> bool:
    return tag.name not in ("head", "script", "style") and not _has_title(tag)


def _has_title(tag: Tag) -> bool:
    """Whether it is or holds the page's own title, with no links of the site's."""
    return tag.name == "h1" or bool(tag.find("h1") and not tag.find("a"))


def _distinct(tags: list[Tag]) -> list[Tag]:
    return list({id(tag): tag for tag in tags}.values())


def _length(tag: Tag) -> int:
    return sum(map(len, tag.stripped_strings))
