"""One file of a pair: which half it is, of which version, and its tensors with any LoRA merged."""

import hashlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.converters.formats.file_window import Window
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

_PHONES = 732
_V1_PHONES = {"SoVITS": 322, "GPT": 512}  # the GPT has rows to spare
_TAGS = {
    b"%02d" % number: version
    for number, version in enumerate(("v1", "v2", "v3", "v3", "v4", "v2Pro", "v2ProPlus", "v5dev", "v5turbo"))
}
# The base models that have no tag and that their tensors do not tell apart, by the MD5 of their first 8 KiB.
_RELEASED = {
    "43797be674a37c1c83ee81081941ed0f": "v3",
    "4f26b9476d0c5033e04162c486074374": "v4",
    "c7e9fce2223f3db685cdfa1e6368728a": "v2Pro",
    "66b313e39455b57ab1b0bc0b239c9d0a": "v2ProPlus",
    "c4ce1f839a0d271e41963f9fb16ade76": "v5dev",
    "6bc5cb2a195cc8ec22b2e723cd4d6f47": "v5turbo",
}
_PHONE_TABLES = {"GPT": "model.ar_text_embedding.word_embeddings.weight", "SoVITS": "enc_p.text_embedding.weight"}
_LORA = re.compile(r"(.+)\.lora_[AB]\.default\.weight")


@dataclass(frozen=True)
class Saved:
    path: Path
    tensors: dict[str, LazyTensor]
    config: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Saved":
        match read_torch(path):
            case {"weight": dict(weights), "config": dict(config)}:
                saved = cls(path, state_dict(weights), config)
                if saved.half:
                    return saved
        raise CheckpointError(
            f"{path} is not a GPT-SoVITS voice; take the files from GPT_weights and SoVITS_weights, not from logs"
        )

    @property
    def half(self) -> str | None:
        if _PHONE_TABLES["GPT"] in self.tensors:
            return "GPT"
        return "SoVITS" if self._has("ref_enc.") or self.is_lora else None

    @property
    def is_lora(self) -> bool:
        return any(map(_LORA.fullmatch, self.tensors))

    @property
    def is_v1(self) -> bool:
        table = self.tensors.get(_PHONE_TABLES[str(self.half)])
        return table is not None and table.shape[:1] == (_V1_PHONES[str(self.half)],)

    @property
    def phones(self) -> int:
        """The rows that its table of phones must have."""
        return _V1_PHONES[str(self.half)] if self.is_v1 else _PHONES

    @property
    def released_partner(self) -> str:
        """The version whose released SoVITS completes a GPT."""
        return "v1" if self.is_v1 else "v2ProPlus"

    def setting(self, section: str, name: str) -> Any:
        found = self.config.get(section)
        return found.get(name) if isinstance(found, dict) else None

    def version(self) -> str:
        """A SoVITS model's. The tensors decide where they can, since some tools write the wrong tag."""
        file = Window.open(self.path)
        head = file.read_at(0, min(file.size, 8192))
        digest = hashlib.md5(head, usedforsecurity=False).hexdigest()
        stated = (_RELEASED.get(digest), _TAGS.get(head[:2]), self.setting("model", "version"))
        possible = self._possible_versions()
        version = next((name for name in stated if name in possible), possible[0])
        if version == "v5":
            raise CheckpointError(
                f"{self.path} is a v5 model that does not say whether it is Dev or Turbo; save it from the WebUI again"
            )
        return version

    def merged_onto(self, base: "Saved") -> dict[str, LazyTensor]:
        """The base's tensors, replaced by those that were trained in full, plus each low-rank product."""
        own = {name.replace("base_model.model.", "").replace(".base_layer", ""): t for name, t in self.tensors.items()}
        merged = base.tensors | {name: tensor for name, tensor in own.items() if not _LORA.fullmatch(name)}
        lora = Checkpoint(f"{self.path} onto {base.path}", merged | own)
        for layer in dict.fromkeys(match[1] for name in own if (match := _LORA.fullmatch(name))):
            shape = lora.shape(f"{layer}.weight", None, None)
            merged[f"{layer}.weight"] = LazyTensor(shape, partial(_adapted, lora, layer))
        return merged

    def _possible_versions(self) -> tuple[str, ...]:
        """First comes what is assumed of a file that states none of them."""
        if self.is_v1:
            return ("v1",)
        if self.is_lora:
            return ("v3", "v4", "v5dev", "v5turbo")
        if self._has("cfm."):
            return ("v3", "v4") if self._has("cfm.estimator.d_embed.") else ("v5", "v5dev", "v5turbo")
        if self._has("sv_emb."):
            is_plus = self.setting("model", "upsample_initial_channel") == 768
            return ("v2ProPlus", "v2Pro") if is_plus else ("v2Pro", "v2ProPlus")
        return ("v2",)

    def _has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.tensors)


def _adapted(source: Checkpoint, layer: str) -> np.ndarray:
    """Upstream sets LoRA's alpha to its rank, so the product is not scaled."""
    weight = source.take(f"{layer}.weight", None, None)
    down = source.take(f"{layer}.lora_A.default.weight", None, weight.shape[1])
    adapted: np.ndarray = weight + source.take(f"{layer}.lora_B.default.weight", len(weight), len(down)) @ down
    return adapted
