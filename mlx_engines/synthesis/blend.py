"""A voice that is a weighted mean of a model's own: `af_bella(2)+af_sky(1)`, or in equal parts `af_bella,af_sky`."""

import math
import re

from mlx_engines.bundles.manifest import Manifest
from mlx_engines.errors import InputError
from mlx_engines.options import suggest

_TERM = re.compile(r"([^()]+)(?:\(([^()]*)\))?")
_JOINER = re.compile(r"[+,](?![^()]*\))")  # but for one inside a weight
_MAX_CHARS = 2000
_EXAMPLE = "write a blend as in first(2)+second(1)"


def parse_blend(text: str, manifest: Manifest) -> tuple[tuple[int, float], ...]:
    """Each speaker with its share of one. It is empty for a plain name."""
    if not re.search(r"[+,()]", text):
        return ()
    if len(text) > _MAX_CHARS:
        raise InputError(f"a blend of voices may have {_MAX_CHARS:,} characters, not {len(text):,}")
    speakers = {name.casefold(): place for place, name in enumerate(manifest.voices)}
    weights: dict[int, float] = {}
    for term in _JOINER.split(text):
        match = _TERM.fullmatch(term.strip())
        if match is None:
            raise InputError(f"cannot read the voice {text!r:.60}; {_EXAMPLE}")
        name = match[1].strip()
        if (speaker := speakers.get(name.casefold())) is None:
            raise InputError(f"{manifest.variant} has no voice {name!r:.60}; {suggest(name, manifest.voices)}")
        weights[speaker] = weights.get(speaker, 0) + (1 if match[2] is None else _weight(match[2], name))
    total = sum(weights.values())
    if not 0 < total < math.inf:
        raise InputError(f"the weights of the voice {text!r:.60} add up to {total:g}; {_EXAMPLE}")
    return tuple((speaker, weight / total) for speaker, weight in weights.items())


def _weight(text: str, name: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not weight >= 0:
        raise InputError(f"the weight of {name} must be a number from 0 up, such as 2 or 0.5, not {text!r:.20}")
    return weight
