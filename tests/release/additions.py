"""Compare two descriptions in JSON's types, of which the later may only add."""

import json
import math


def names(given):
    """Names in no order. A list would pin their order too."""
    return dict.fromkeys(sorted(given), True)


def breaks(then, now, place=""):
    """List what was lost or changed. A dict may gain keys, and a list may grow at its end."""
    if isinstance(then, list) and isinstance(now, list):
        then, now = dict(enumerate(then)), dict(enumerate(now))
    if not (isinstance(then, dict) and isinstance(now, dict)):
        return [] if _same(then, now) else [f"{place} was {then!r}, and is {now!r}"]
    found = []
    for key, value in then.items():
        inner = f"{place} > {key}" if place else str(key)
        if key in now and _became_optional(key, value, now[key]):
            continue
        found += breaks(value, now[key], inner) if key in now else [f"{inner} is gone"]
    return found


def assert_only_additions(then, now):
    found = breaks(then, now)
    assert not found, "\n".join(["Changed since the release:", *found])


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n")


def _became_optional(key, then, now):
    """A parameter may gain a default, and so leave the list of those that are required."""
    if not (isinstance(then, str) and isinstance(now, str)):
        return False
    if key == "required":
        return set(now.replace(",", "").split()) <= set(then.replace(",", "").split())
    return then.startswith(("positional", "keyword")) and " = " not in then and now.startswith(f"{then} = ")


def _same(then, now):
    if isinstance(then, float) and isinstance(now, float):
        # A view's sums may be taken in any order.
        return math.isclose(then, now, rel_tol=1e-9, abs_tol=1e-12)
    return then == now and isinstance(then, bool) == isinstance(now, bool)
