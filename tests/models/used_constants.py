"""Holding a loaded engine to what its reference recorded. Numbers must be equal: a tolerance would hide an epsilon."""

import json
import re
from pathlib import Path
from unittest import mock

import pytest

from tests.models.recorded_constants import fingerprint


def _path(engine):
    return Path(__file__).parent / engine / "expected" / "constants.json"


def recorded(engine):
    return json.loads(_path(engine).read_text())


def check_recorded(engine, environment, arguments, folder, regenerate):
    """The reference must still record the same; `--regenerate` rewrites the file."""
    environment.run(f"tests.models.{engine}.reference_constants", folder / "constants.json", *arguments)
    fresh = (folder / "constants.json").read_text()
    if regenerate:
        _path(engine).write_text(fresh)
    assert json.loads(fresh) == recorded(engine)


def check_norms(network, norms, elsewhere=()):
    """Each of our norms has the epsilon of the reference's with the same weight, and none of those is missed.

    `elsewhere` maps patterns of the reference's names to the epsilons of our code that stands for them, which is no
    module; or to None, for a part that speech does not use.
    """
    ours = [(fingerprint(module.weight), module.eps) for module in network.modules() if hasattr(module, "eps")]
    matched = set()
    for name, entry in norms.items():
        eps, mark = entry.split()
        used = [own for own_mark, own in ours if str(own_mark) == mark]
        matched.add(mark)
        if not used:
            (used,) = [own for pattern, own in dict(elsewhere).items() if re.fullmatch(pattern, name)] or [[]]
        assert used is None or set(used) == {float(eps)}, f"the epsilon of {name} is {eps}, and ours is {used}"
    assert ours and {str(mark) for mark, _ in ours} <= matched, "we have a norm that the reference lacks"


class _Reached(Exception):
    pass


def first_row(module, run):
    """What `run` hands to the token loop, which the engine's `module` calls. Nothing is generated."""
    with mock.patch.object(module, "generate_tokens", side_effect=_Reached) as loop, pytest.raises(_Reached):
        run()
    return loop.call_args.args[1]


def stated_defaults(tts):
    """The numbers that `speech engines` gives as defaults."""
    found = {option.name: re.search(r"\(default: ([\d.]+)\)", option.help) for option in tts._spec.info.options}
    return {name: float(match[1]) for name, match in found.items() if match}
