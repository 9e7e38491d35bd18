"""Lists of class names as people type them."""

import re
from itertools import pairwise

from pixkin.errors import InputError


def entries(text: str) -> list[str]:
    """Each "name" or "name=description" in a text. Commas part them, unless semicolons or lines do."""
    # Chinese and Japanese have commas and semicolons of their own.
    text = re.sub("[\uff0c\u3001]", ",", re.sub("[\uff1b\n]", ";", text))
    found = [entry for entry in text.split(";" if ";" in text else ",") if entry.strip()]
    for first, second in pairwise(found) if ";" not in text else ():
        if "=" in first and "=" not in second:
            raise InputError(
                f"Is {second.strip()!r} a class, or part of the description before it? Put semicolons between the "
                "classes, or one at the end."
            )
    return found
