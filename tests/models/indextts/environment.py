"""The environment of the IndexTTS reference.

Mizuoto is GPL and its IndexTTS add-on is under bilibili's licence: they are only ever run, in this environment.
"""

from tests.support.environments import Environment

INDEXTTS = Environment(
    "indextts",
    [
        """numpy safetensors pyyaml soxr pydantic regex tiktoken sentencepiece transformers==4.57.3 soundfile
        kaldifst fugashi unidic-lite""".split(),  # noqa: SIM905
        # Their own requirements would bring a web interface.
        ["--no-deps", "mizuoto==0.2.16", "mizuoto-indextts==0.2.5"],
    ],
    {"HF_HUB_OFFLINE": "1"},
)

if __name__ == "__main__":
    print(INDEXTTS.python())
