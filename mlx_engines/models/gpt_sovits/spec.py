"""How GPT-SoVITS plugs into the pipeline."""

from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.options import Option, Speed

_MAX_CLIPS = 16
_VITS, _V5 = ("v1", "v2", "v2Pro", "v2ProPlus"), ("v5dev", "v5turbo")
_VERSIONS_WITH = {"noise_scale": _VITS, "steps": ("v3", "v4", *_V5), "guidance": _V5}


def _recognizes(path: Path) -> bool:
    from mlx_engines.converters.models.gpt_sovits.pairs import is_voice

    return is_voice(path)


def _cloning(bundle: Bundle) -> Cloning:
    if bundle.read_json()["version"] in _VITS:
        return Cloning(3, 10, "optional", _MAX_CLIPS)
    return Cloning(3, 10, "required")


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    if not voice.references:
        raise InputError(
            "GPT-SoVITS has no built-in voice, even when fine-tuned; give a clip of 3 to 10 s with --voice-sample and "
            "its words with --voice-text, or a saved voice"
        )
    version = bundle.read_json()["version"]
    for name, versions in _VERSIONS_WITH.items():
        if name in request.options and version not in versions:
            raise InputError(f"GPT-SoVITS {version} cannot honour {name}; versions that can: {', '.join(versions)}")
    if "voice_language" in request.options and version in _VITS and not voice.references[0].text:
        raise InputError("voice_language is the language of the sample's transcript; give that too")


_GPT_SOVITS = EngineSpec(
    name="gpt-sovits",
    info=EngineInfo(
        name="gpt-sovits",
        summary="GPT-SoVITS v1 to v5: clones a short clip in up to five languages, and runs fine-tuned voices",
        streaming="the GPT runs per segment, and the flow of v3 to v5 per window; the vocoder streams inside them",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Speed(help="how much faster than the voice's own pace", own=(0.5, 2)),
            Option("temperature", float, "0 is greedy (default: 1)", 0, 10),
            Option("top_k", int, "sample from this many tokens; 0 is all (default: 15)", 0, 1025),
            Option("top_p", float, "sample from tokens within this probability (default: 1)", 0, 1),
            Option("repetition_penalty", float, "1 is off (default: 1.35)", 0.1, 10),
            Option("noise_scale", float, "v1, v2 family: variation in the sound (default: 0.5)", 0, 2),
            Option("steps", int, "v3 to v5: steps of the flow (default: 32, or 4 in v5 Turbo)", 1, 128),
            Option("guidance", float, "v5: 0 is off (default: 1.3 in Dev, 0 in Turbo)", 0, 10),
            Option(
                "voice_language",
                str,
                "the language of the sample's transcript (default: judged by its script)",
                choices=("en", "zh", "ja", "ko", "yue"),
            ),
        ),
        first_chunk=16,
        chunk=64,
        block=200,
    ),
    checkpoint="*.pth",
    recognizes=_recognizes,
    claims=lambda path: path.name.endswith((".pth", ".ckpt", "+base")) and _recognizes(path),
    max_chars=200,
    recipe=Lazy("converters.models.gpt_sovits.recipe:RECIPE"),
    tokenizer=Lazy("models.gpt_sovits.text:tokenizer_of"),
    network=Lazy("models.gpt_sovits.model:GptSovits"),
    engine=Lazy("models.gpt_sovits.generate:GptSovitsEngine"),
    check=_check,
    cloning=_cloning,
    exports=Lazy("models.gpt_sovits.export:components"),
    training=Lazy("models.gpt_sovits.train:TRAINING"),
)
SPECS = (_GPT_SOVITS,)
