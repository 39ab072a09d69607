"""The twins that the contract suite runs on."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import pytest

from mlx_engines.loading import registry


@dataclass(frozen=True, eq=False)
class Case:
    engine: str
    variant: str
    options: Mapping = field(default_factory=dict)  # with which it says a text quickly
    others: tuple = ({}, {})  # changes to those, for the other rows of a batch
    texts: tuple = ("Row on.", "The tide is out, so mind your step.", "Oh.")
    # Tokens in one step of the token loop, or 0 for an engine without one.
    tokens_in_a_step: int = 1
    has_voice_encoder: bool = True  # for an engine that clones: whether that takes weights of its own
    optional: bool = False  # it differs little from the others, so it runs only with `-m optional`

    def __str__(self):
        return f"{self.engine}-{self.variant}"

    @property
    def spec(self):
        return registry.SPECS[self.engine]

    def write_twin(self, folder):
        return importlib.import_module(f"{_package(self.spec)}.twin").write(folder, self.variant)


def _package(spec):
    return f"tests.models.{(spec.bundles_of or spec.name).replace('-', '_')}"


def _cases_of(spec):
    cases = [case for case in importlib.import_module(f"{_package(spec)}.contract").CASES if case.engine == spec.name]
    assert cases, f"{spec.name} has no case for the contract suite"
    return cases


def all_cases():
    """With the variants whose networks or decoding differ."""
    return [case for spec in registry.SPECS.values() for case in _cases_of(spec)]


def first_cases():
    """With the optional ones, which have no time limit to keep."""
    return [
        case
        for spec in registry.SPECS.values()
        for place, case in enumerate(_cases_of(spec))
        if not place or case.optional
    ]


def for_each(cases):
    """A case's tests go to one process, which then converts its twin and compiles its kernels once."""
    return pytest.mark.parametrize("case", [pytest.param(case, id=str(case), marks=_marks(case)) for case in cases])


def _marks(case):
    return [pytest.mark.xdist_group(case.engine), *([pytest.mark.optional] if case.optional else [])]


def with_networks(cases):
    return [case for case in cases if not case.spec.runs_packages]
