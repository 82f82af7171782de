"""Build small EPUBs."""

import io
import zipfile
from pathlib import Path
from urllib.parse import quote

from PIL import Image

CONTAINER = '<container><rootfiles><rootfile full-path="OPS/package.opf"/></rootfiles></container>'


def picture(format_="PNG"):
    buffer = io.BytesIO()
    Image.new("RGB", (60, 90), "red").save(buffer, format_)
    return buffer.getvalue()


def page(body):
    return (
        '<?xml version="1.0" encoding="utf-8"?><!DOCTYPE html><html xmlns="http://www.w3.org/1999/xhtml" '
        f'xmlns:epub="http://www.idpf.org/2007/ops"><head><title>Unseen</title></head><body>{body}</body></html>'
    )


def nav(entries):
    items = (
        f'<li><a href="{link}">{title}</a>{nav(inner) if inner else ""}</li>'
        for title, link, *inner in entries
    )
    return f"<ol>{''.join(items)}</ol>"


def ncx(entries):
    return "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="{link}"/>{ncx(inner)}</navPoint>'
        for title, link, *inner in entries
    )


def write_epub(
    pages, contents=(), version=3, spine=None, aside=(), language="en", title="The Mill", more=None
):
    """`pages` are bodies by file name. `contents` holds (title, link, *entries under it)."""
    if version == 3:
        listing = '<item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>'
        files = {"OPS/nav.xhtml": page(f'<nav epub:type="toc">{nav(contents)}</nav>')}
    else:
        listing = '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>'
        files = {"OPS/toc.ncx": f"<ncx><navMap>{ncx(contents)}</navMap></ncx>"}
    items = "".join(f'<item id="{n}" href="{quote(n)}" media-type="application/xhtml+xml"/>' for n in pages)
    references = "".join(
        f'<itemref idref="{n}" linear="{"no" if n in aside else "yes"}"/>' for n in spine or pages
    )
    files |= {
        "META-INF/container.xml": CONTAINER,
        "OPS/package.opf": (
            f"<package><metadata><dc:title>{title}</dc:title><dc:creator>Anon</dc:creator>"
            f'<dc:language>{language}</dc:language><meta name="cover" content="art"/>'
            f'</metadata><manifest>{listing}{items}<item id="art" href="art.png" media-type="image/png"/>'
            f"</manifest><spine>{references}</spine></package>"
        ),
        "OPS/art.png": picture(),
        **{f"OPS/{name}": page(body) for name, body in pages.items()},
    }
    with zipfile.ZipFile("mill.epub", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files | (more or {})).items():
            if data is not None:
                archive.writestr(name, data)
    return Path("mill.epub")
