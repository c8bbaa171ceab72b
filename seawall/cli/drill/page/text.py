"""Makes the words of a template safe to show in a page."""

import unicodedata

from seawall.text import printable

_RIGHT_TO_LEFT = {"R", "AL"}


def legible(text: str) -> str:
    """Spell out what is invisible, and keep each arrow between its names in their order."""
    text = printable(text)
    if "→" in text and _RIGHT_TO_LEFT.intersection(map(unicodedata.bidirectional, text)):
        # Two right-to-left names would else swap sides, and their arrow would not turn.
        return text.replace("→", "\N{LEFT-TO-RIGHT MARK}→")
    return text
