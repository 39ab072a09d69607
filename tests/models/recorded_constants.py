"""For a reference's runner: reading its epsilons and literals, and writing them down."""

import inspect
import json
import zlib
from pathlib import Path

import numpy as np


def fingerprint(weight):
    """Tells which norm is which on both sides, whatever each calls it."""
    return zlib.crc32(np.asarray(weight, np.float32).tobytes())


def literals(function):
    """The numbers in a function's code and signature, and the module's constants that it names."""
    function = inspect.unwrap(function)
    found, codes = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()], [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        found += [*code.co_consts, *map(function.__globals__.get, code.co_names)]
    return sorted({number for number in found if type(number) in (int, float)})


def epsilons(*functions):
    return sorted({number for function in functions for number in literals(function) if 0 < number < 1e-3})


def default(function, name):
    return inspect.signature(function).parameters[name].default


def norms(**networks):
    """Every torch module with an epsilon, as "epsilon fingerprint". One without a weight has no fingerprint."""
    found = {}
    for prefix, network in networks.items():
        for name, module in network.named_modules(prefix=prefix):
            if (eps := getattr(module, "eps", getattr(module, "variance_epsilon", None))) is not None:
                weight = getattr(module, "weight", getattr(module, "gamma", None))
                found[name] = f"{eps} {'-' if weight is None else fingerprint(weight.detach().float())}"
    return found


def save(path, record):
    lines = (
        f' "{section}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in values.items())
        for section, values in record.items()
    )
    Path(path).write_text("{\n" + "\n },\n".join(lines) + "\n }\n}\n")
