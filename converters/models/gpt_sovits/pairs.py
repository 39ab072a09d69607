"""Finding a voice's two files, and the base models near them, from what the user named."""

import os
import re
from pathlib import Path

from mlx_engines.bundles.catalog.gpt_sovits import FILES
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.errors import CheckpointError

_RELEASED = "base"  # in a pair's name, stands for the released half
_JOINED = re.compile(r"(.+\.(?:pth|ckpt))\+(.+\.(?:pth|ckpt)|base)", re.DOTALL)
# The WebUI saves NAME_e8_s200.pth, or NAME_e8_s200_l32.pth for a LoRA, and NAME-e15.ckpt.
_TRAINED = re.compile(r"(.*?)(?:_e(\d+)_s\d+(?:_l\d+)?|-e(\d+))?", re.DOTALL)
_OTHER_SUFFIX = {".pth": ".ckpt", ".ckpt": ".pth"}
_FOLDERS = {".pth": "SoVITS_weights", ".ckpt": "GPT_weights"}
_HOW = "name both, as SOVITS.pth+GPT.ckpt"
# v1's and v3's base models share a folder, so each lies beside the other's GPT.
_NEIGHBOURS = [{FILES[one]["sovits"].path, FILES[other]["gpt"].path} for one, other in (("v1", "v3"), ("v3", "v1"))]


def is_voice(path: Path) -> bool:
    """Whether this names a GPT-SoVITS file, a folder of them, or a joined pair."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        return bool(_JOINED.fullmatch(str(path)))
    for file in (_halves(path, ".pth") or _halves(path, ".ckpt"))[:4] if path.is_dir() else [path]:
        try:
            return bool(Saved.read(file))
        except CheckpointError:
            continue
    return False


def locate(source: Path) -> dict[str, Path]:
    """Roles that are left out are downloaded."""
    halves: dict[str, Saved] = {}
    for saved in map(Saved.read, _named(source)):
        if (other := halves.setdefault(str(saved.half), saved)) is not saved:
            raise CheckpointError(f"{other.path} and {saved.path} are both {saved.half} models; {_HOW}")
    gpt, sovits = halves.get("GPT"), halves.get("SoVITS")
    version = sovits.version() if sovits else halves["GPT"].released_partner
    if gpt and gpt.is_v1 and version != "v1":
        raise CheckpointError(
            f"the pair does not match: {gpt.path} is a v1 GPT, and the SoVITS is {version}; "
            "use the GPT that was trained with it"
        )
    files = {half.lower(): halves[half].path for half in ("SoVITS", "GPT") if half in halves}
    wanted = {role: file.path for role, file in FILES[version].items()}
    if sovits and sovits.is_lora:
        wanted["base"] = wanted["sovits"]
    near = [folder for path in files.values() for folder in path.absolute().parents[:2]]
    roots = [folder / inside for folder in near for inside in ("", "pretrained_models", "GPT_SoVITS/pretrained_models")]
    for role, name in wanted.items():
        if role not in files and (found := next((root / name for root in roots if (root / name).is_file()), None)):
            files[role] = found
    for unpacked in (folder / "GPT_SoVITS/text/G2PWModel" for folder in near):
        if unpacked.is_dir() and "g2pw" in wanted:
            files.setdefault("g2pw", unpacked)
    return files


def _named(source: Path) -> list[Path]:
    if not os.path.exists(source) and (joined := _JOINED.fullmatch(str(source))):  # noqa: PTH110
        return [Path(os.path.expanduser(name)) for name in joined.groups() if name != _RELEASED]  # noqa: PTH111
    if source.is_dir():
        found = _halves(source, ".pth")
        if not found or len({_name(path) for path in found}) > 1:
            raise CheckpointError(f"{source} holds {'several voices' if found else 'no SoVITS .pth file'}; {_HOW}")
        source = max(found, key=_epoch)
    Saved.read(source)  # so that a wrong file is not reported as a missing partner
    if source.suffix not in _OTHER_SUFFIX:
        raise CheckpointError(
            f"{source} is named neither .pth nor .ckpt, which tell a voice's two files apart; rename it"
        )
    if any(source.name == Path(files["sovits"].path).name for files in FILES.values()):
        beside = [path for path in _halves(source.parent, ".ckpt") if {source.name, path.name} not in _NEIGHBOURS]
        return [source, *beside] if len(beside) == 1 else [source]
    return [source, _partner(source)]


def _partner(path: Path) -> Path:
    """The latest epoch of the same name, beside it or in the WebUI's matching folder; else the only one beside it."""
    suffix, folder = _OTHER_SUFFIX[path.suffix], path.absolute().parent
    matching = folder.parent / folder.name.replace(_FOLDERS[path.suffix], _FOLDERS[suffix])
    beside = _halves(folder, suffix)
    if named := [other for other in (*beside, *_halves(matching, suffix)) if _name(other) == _name(path)]:
        return max(named, key=_epoch)
    if len(beside) == len(_halves(folder, path.suffix)) == 1:
        return beside[0]
    if path.suffix == ".pth":
        Saved.read(path).version()
    raise CheckpointError(
        f"cannot tell which {suffix} file goes with {path}; {_HOW}, or add +{_RELEASED} to use the released one"
    )


def _halves(folder: Path, suffix: str) -> list[Path]:
    found = sorted(folder.glob(f"[!.]*{suffix}"))
    return [path for path in found if path.is_file() and path.name != "vocoder.pth" and not path.name.startswith("s2D")]


def _name(path: Path) -> str:
    return _parsed(path)[0]


def _epoch(path: Path) -> int:
    return _parsed(path)[1]


def _parsed(path: Path) -> tuple[str, int]:
    match = _TRAINED.fullmatch(path.stem)
    assert match is not None
    return match[1], int(match[2] or match[3] or 0)
