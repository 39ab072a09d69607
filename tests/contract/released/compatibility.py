"""Whether a surface still serves every program that was written against the released one.

A surface is sections of named entries. In a name, " > " parts a command or a route from one of its parameters.
"""

import math

_POSITIONAL = ("positional_only", "positional_or_keyword")
_BY_KEYWORD = ("positional_or_keyword", "keyword_only")
_MAY_GROW = ("bases", "protocols", "types")
_WIDER_TYPES = {("int", "float")}


def breaks(released, current):
    """One line for each break, in those sections that `current` has."""
    options = {name.split()[-1] for name in (*released["engine options"], *released["common options"])}
    found = []
    for section, entries in current.items():
        before = released[section]
        for name, old in before.items():
            if name not in entries:
                causes = ["is gone"]
            elif section == "signatures":
                causes = _signature_breaks(old, entries[name], options)
            else:
                causes = _entry_breaks(old, entries[name])
            found += [f"{section}: {name}: {cause}" for cause in causes]
    owners = {*released["commands"], *released["routes"]}
    for section in current.keys() & {"parameters", "request fields"}:
        for name, new in current[section].items():
            if name not in released[section] and name.partition(" > ")[0] in owners and new["required"]:
                found.append(f"{section}: {name}: is new and required")
    return found


def _entry_breaks(old, new):
    if new.get("required") and not old["required"]:
        yield "is now required"
    if new.get("low", -math.inf) > old.get("low", -math.inf) or new.get("high", math.inf) < old.get("high", math.inf):
        yield "has a narrower range"
    if "choices" in new and not ("choices" in old and {*old["choices"]} <= {*new["choices"]}):
        yield "has fewer choices"
    for key in sorted(old.keys() - {"required", "low", "high", "choices"}):
        was, now = old[key], new.get(key)
        if key in _MAY_GROW:
            kept = {*was} <= {*(now or ())}
        elif key == "type":
            kept = was == now or (was, now) in _WIDER_TYPES
        elif key == "clones":
            kept = now or not was
        else:
            kept = was == now or (key == "default" and old.get("required"))
        if not kept:
            yield f"its {key} changed from {was!r} to {now!r}"


def _signature_breaks(old, new, options):
    by_name = {parameter["name"]: parameter for parameter in new}
    keywords = {parameter["name"] for parameter in new if parameter["kind"] in _BY_KEYWORD}
    kinds = {parameter["kind"] for parameter in new}
    for position, was in enumerate(old):
        name = was["name"]
        if was["kind"].startswith("var_"):
            if was["kind"] not in kinds and not (was["kind"] == "var_keyword" and options <= keywords):
                yield f"no longer takes every one of its {name}"
        elif name not in by_name:
            yield f"{name} is gone"
        else:
            now = by_name[name]
            if was["kind"] in _POSITIONAL and (now["kind"] not in _POSITIONAL or new.index(now) != position):
                yield f"{name} is no longer argument {position + 1}"
            if was["kind"] in _BY_KEYWORD and name not in keywords:
                yield f"{name} is no longer a keyword"
            if "default" in was and was["default"] != now.get("default"):
                yield f"the default of {name} changed from {was['default']} to {now.get('default', 'none at all')}"
    known = {parameter["name"] for parameter in old}
    for now in new:
        if now["name"] not in known and "default" not in now and not now["kind"].startswith("var_"):
            yield f"{now['name']} is new and required"
