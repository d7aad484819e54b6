"""Installed fonts for the letters that Matplotlib's own font lacks."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from gdcli.errors import Notify, listing

_OWN_FONT = "DejaVu Sans"
_PLACEHOLDER_FONTS = ("Last Resort", "LastResort", ".LastResort")  # they draw every letter as a box


def supply_fonts(figure: Figure, notify: Notify) -> None:
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    own = FT2Font(font_manager.findfont(_OWN_FONT))
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    lacking = {letter for letter in letters if not own.get_char_index(ord(letter))}
    families = [_OWN_FONT]
    for font in _installed_fonts() if lacking else ():
        if found := {letter for letter in lacking if font.get_char_index(ord(letter))}:
            with suppress(RuntimeError, OSError):  # such as a font of coloured bitmaps
                families.append(_registered(font))
                lacking -= found
        if not lacking:
            break
    for text in texts:
        text.set_fontfamily(families)
    if lacking:
        notify(
            f"No installed font has {listing(sorted(lacking), 6)}, so the picture shows boxes. "
            "Install one, such as Noto Sans for that script, or save an .svg."
        )


def _installed_fonts() -> Iterator[FT2Font]:
    """Upright, regular faces first. Matplotlib's own list may predate a font's installation."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(RuntimeError, OSError):
            font = FT2Font(path)
            if font.scalable and not font.family_name.startswith(_PLACEHOLDER_FONTS):
                fonts.append((font.style_name != "Regular", "Sans" not in font.family_name, path))
    return (FT2Font(path) for *_, path in sorted(fonts))


def _registered(font: FT2Font) -> str:
    """The name by which Matplotlib finds the font."""
    manager = font_manager.fontManager
    if all(entry.fname != font.fname for entry in manager.ttflist):
        manager.addfont(str(font.fname))
    return next(entry.name for entry in manager.ttflist if entry.fname == font.fname)
