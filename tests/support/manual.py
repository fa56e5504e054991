"""The examples in the manual."""

import re

from support.command import REPOSITORY


def blocks(page, language):
    """The fenced blocks of one language in a page, which is named from the repository's root."""
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def block(page, language, containing):
    (found,) = (each for each in blocks(page, language) if containing in each)
    return found
