"""Which role speaks for each voice, language and rate that a text asks for.

A text can name the cast's members, the model's own voices and saved voices. It can name no path and no model.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.direction.cues import Style, name_key
from mlx_engines.g2p.types import Delivery
from mlx_engines.notices import Warnings
from mlx_engines.options import Speed, match_language, suggest
from mlx_engines.synthesis.role import Model, Models, Role


class Casting(Warnings):
    def __init__(self, lead: Role, members: Mapping[str, Role], aliases: object = None) -> None:
        super().__init__()
        aliases = {} if aliases is None else aliases
        if not isinstance(aliases, Mapping):
            raise InputError(f"voice_aliases must be a dict of names, not {type(aliases).__name__}")
        self.lead, self.members = lead, members
        self._is_checked = False
        self._found: dict[str, Role] = {}  # voices that are not in the cast
        self._aliases = {name_key(str(name)): voice for name, voice in aliases.items()}
        self._roles = {Delivery(): lead} | {Delivery(name): member for name, member in members.items()}

    @property
    def names(self) -> Collection[str]:
        return self.members.keys()

    def style(self, delivery: Delivery) -> Style:
        return self.role(delivery).style

    def role(self, delivery: Delivery) -> Role:
        if delivery not in self._roles:
            self._roles[delivery] = self._new(delivery)
        return self._roles[delivery]

    def check(self, delivery: Delivery) -> None:
        """The caller's own role, once it has something to say. Beside a cast, it may have no voice."""
        if not self._is_checked and self.role(delivery) is self.lead:
            self.lead.check()
            self._is_checked = True

    def _new(self, delivery: Delivery) -> Role:
        if delivery.rate != 1:
            return self._at_rate(self.role(replace(delivery, rate=1)), delivery.rate)
        if delivery.language is not None:
            return self._in_language(self.role(replace(delivery, language=None)), delivery.language)
        name = str(delivery.voice)
        key = name_key(name)
        if name not in self.lead.model.bundle.manifest.voices and key in self._found:
            return self._found[key]  # a saved voice is read once, however it is spelled
        try:
            role = self._changed(self.lead, voice=self._aliases.get(key, name))
        except InputError as error:
            if self.members:
                raise InputError(
                    f"the cast has no {name!r:.60} ({suggest(key, list(self.members))}), and {error}"
                ) from error
            raise
        self._found[key] = replace(role, name=key)
        return self._found[key]

    def _at_rate(self, role: Role, rate: float) -> Role:
        speed = min(max(role.speed * rate, Speed.low), Speed.high)
        if speed != role.speed * rate:
            self.warn(f"speed goes from {Speed.low} to {Speed.high}, so {role.speed * rate:.3g} is taken as {speed}")
        return self._changed(role, speed=speed)

    def _in_language(self, role: Role, language: str) -> Role:
        """A region alone changes nothing: every document has one, and the voice's own accent is meant."""
        manifest = role.model.bundle.manifest
        if match_language(language, [role.request.language]):
            return role
        if not match_language(language, manifest.languages):
            self.warn(f"{manifest.variant} does not speak {language!r:.40}, so it is read as {role.request.language}")
            return role
        return self._changed(role, language=language)

    def _changed(self, role: Role, **changes: object) -> Role:
        if "duration" in role.request.options:
            raise InputError("a duration is for a text in one voice, language and rate; leave it out")
        return role.changed(**changes)


def cast_roles(
    model: Model,
    options: Mapping[str, Any],
    kept: Models | None = None,
    device: str | None = None,
    in_blocks: bool = False,
) -> tuple[Casting, Models]:
    """From a call's options. With it come the cast's other models, to be `kept` for the next call."""
    lead = Role.of(model, {name: value for name, value in options.items() if name not in ("cast", "voice_aliases")})
    if options.get("cast") is None:
        return Casting(lead, {}, options.get("voice_aliases")), kept or {}
    if not lead.request.direction:
        raise InputError("a cast needs direction to be followed; leave one of them out")
    from mlx_engines.synthesis.cast import CastReader

    reader = CastReader(lead, kept or {}, device, in_blocks=in_blocks)
    return Casting(lead, reader.members(options["cast"]), options.get("voice_aliases")), reader.models
