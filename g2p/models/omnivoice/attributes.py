"""A designed voice's attributes. The model was trained on a fixed list of them, in English and in Chinese."""

import re
from typing import NoReturn

from mlx_engines.errors import InputError

_ACCENTS = "american australian british canadian chinese indian japanese korean portuguese russian"
_DIALECTS = "东北 甘肃 桂林 贵州 河南 济南 宁夏 青岛 陕西 石家庄 四川 云南"
# Each has its English name first and its Chinese one last. A voice has at most one of each kind.
KINDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "gender": (("male", "男"), ("female", "女")),
    "age": (
        ("child", "儿童"),
        ("teenager", "少年"),
        ("young adult", "青年"),
        ("middle-aged", "中年"),
        ("elderly", "老年"),
    ),
    "pitch": (
        ("very low pitch", "极低音调"),
        ("low pitch", "低音调"),
        ("moderate pitch", "中音调"),
        ("high pitch", "高音调"),
        ("very high pitch", "极高音调"),
    ),
    "style": (("whisper", "耳语"),),
    "accent": tuple((f"{name} accent",) for name in _ACCENTS.split()),
    "dialect": tuple((f"{name}话",) for name in _DIALECTS.split()),
}
_BY_NAME = {name: (kind, names) for kind, attributes in KINDS.items() for names in attributes for name in names}


def describe(instruct: str, *, chinese: bool) -> str:
    """The attributes as the model reads them: in Chinese for a Chinese text, unless an accent or a dialect decides."""
    chosen: dict[str, tuple[str, ...]] = {}
    for item in re.split("[,，、]", instruct):
        if name := " ".join(item.lower().split()):
            kind, names = _BY_NAME.get(name) or _refuse(name)
            if chosen.setdefault(kind, names) != names:
                raise InputError(f"a voice has one {kind}, not both {chosen[kind][0]!r} and {names[0]!r}")
    if "accent" in chosen and "dialect" in chosen:
        raise InputError("an accent is for English and a dialect for Chinese; give only one of them")
    if "dialect" in chosen or (chinese and "accent" not in chosen):
        return "，".join(names[-1] for names in chosen.values())
    return ", ".join(names[0] for names in chosen.values())


def _refuse(name: str) -> NoReturn:
    known = "; ".join(", ".join(names[0] for names in attributes) for attributes in KINDS.values())
    raise InputError(f"omnivoice has no attribute {name!r:.60}; instruct takes these, with commas between: {known}")
