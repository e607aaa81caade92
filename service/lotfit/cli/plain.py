"""Values made safe to print: text for a terminal, and anything for JSON."""

import json
from collections.abc import Mapping
from datetime import date, time
from typing import Any

# Control characters could send commands to the terminal, and bidirectional-text characters could reorder the
# numbers in a row.
_UNPRINTABLE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in _UNPRINTABLE}


def visible(text: str) -> str:
    """Replace the characters that a terminal would act on by their backslash escapes."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def plain(value: Any) -> Any:
    """Return the value in JSON's types, with None for a number that is not finite."""
    return json.loads(json.dumps(value, default=_simpler), parse_constant=lambda _: None)


def _simpler(value: Any) -> Any:
    if hasattr(value, "columns"):
        return value.to_dict("records")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.isoformat() if isinstance(value, date | time) else str(value)
