"""Keeps users' text from acting on the terminal."""

import re

# Control characters, and those that reorder the text around them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str, keep_lines: bool = False) -> str:
    if keep_lines:
        return "\n".join(map(plain, text.split("\n")))
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)
