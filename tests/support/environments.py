"""Each upstream reference gets its own virtual environment and process, so its pins never meet ours.

A runner script imports only upstream, NumPy and the standard library, and exchanges data through JSON or npz files.
`python -m tests.support.environments NAME...` installs environments ahead of a run.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TORCH = "torch==2.13.0"


@dataclass(frozen=True)
class Environment:
    name: str
    steps: Sequence[Sequence[str]]  # the arguments of each `pip install`, in order
    variables: Mapping[str, str] = field(default_factory=dict)  # for runners; the caller's own values win
    unwanted: Sequence[str] = ()  # patterns under site-packages, of files that must go for a package to import
    torch: bool = True

    def python(self) -> Path:
        """The environment's interpreter. Installs on first use, and again when the steps have changed."""
        from filelock import FileLock  # runners may import this module, and need not have it

        folder = ROOT / ".references" / self.name
        python, stamp = folder / "bin" / "python", folder / "steps.json"
        # Naming torch in every step keeps a later requirement from replacing it.
        steps = [[TORCH], *([TORCH, *step] for step in self.steps)] if self.torch else [*map(list, self.steps)]
        folder.parent.mkdir(exist_ok=True)
        with FileLock(folder.parent / f"{self.name}.lock"):
            done = json.loads(stamp.read_text()) if stamp.exists() and python.exists() else []
            if not done or done != steps[: len(done)]:
                done = []
                _call([sys.executable, "-m", "venv", "--clear", folder], os.environ)
            for step in steps[len(done) :]:
                _call([python, "-m", "pip", "install", "--disable-pip-version-check", *step], os.environ)
                done.append(step)
                stamp.write_text(json.dumps(done))
            for pattern in self.unwanted:
                for path in folder.glob(f"lib/python*/site-packages/{pattern}"):
                    path.unlink()
        return python

    def run(self, module: str, *args: object) -> str:
        """Run a module, by its dotted name, and return what it printed."""
        variables = {"OMP_NUM_THREADS": "1", **self.variables, **os.environ}
        return _call([self.python(), "-m", module, *args], variables)


def _call(command: Sequence[object], variables: Mapping[str, str]) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=ROOT, env=variables, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        output = f"{result.stdout[-2000:]}\n{result.stderr[-6000:]}"
        raise RuntimeError(f"`{' '.join(words)}` exited with {result.returncode}:\n{output}")
    return result.stdout


NEMO = Environment(
    "nemo",
    [
        # NeMo's own requirements pull in its whole training stack; the next step is what Magpie imports.
        ["--no-deps", "nemo-toolkit==3.0.0", "pyopenjtalk==0.4.1"],
        """numpy hydra-core==1.3.2 omegaconf==2.3.0 lightning==2.4.0 transformers librosa soundfile lhotse einops
        matplotlib pandas sentencepiece wrapt onnx text-unidecode kaldialign braceexpand webdataset wandb tensorboard
        nltk jieba pypinyin pypinyin-dict janome smart-open sacrebleu whisper_normalizer datasets nv_one_logger_core
        nv_one_logger_training_telemetry nv_one_logger_pytorch_lightning_integration""".split(),  # noqa: SIM905
    ],
    # Debian's open-jtalk-mecab-naist-jdic. Elsewhere, set the variable to a copy of that dictionary.
    {"OPEN_JTALK_DICT_DIR": "/var/lib/mecab/dic/open-jtalk/naist-jdic", "HF_HUB_OFFLINE": "1"},
)

PIPER = Environment(
    "piper",
    [["piper-tts==1.8.0", "onnx", "onnxscript", "onnxruntime", "transformers", "jiwer", "soundfile", "soxr"]],
)

if __name__ == "__main__":
    known = {value.name: value for value in list(globals().values()) if isinstance(value, Environment)}
    for wanted in sys.argv[1:] or known:
        print(known[wanted].python(), flush=True)
