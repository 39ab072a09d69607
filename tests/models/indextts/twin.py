"""IndexTTS's released folder, for each version, with the models that upstream fetches beside it."""

import yaml

from tests.models.indextts import twin_audio, twin_gpt, twin_text
from tests.support.torch_writer import save_torch
from tests.support.values import normal

VARIANTS = ("2.5", "2", "1.5")
EMOTION_EXAMPLES = [3, 17, 2, 8, 4, 5, 10, 24]


def write(folder, variant="2.5", *, full=False, data=None):
    folder.mkdir(parents=True, exist_ok=True)
    gpt = twin_gpt.settings(variant, full, twin_text.write_text(folder, variant, full))
    config = twin_audio.write_audio(folder, variant, full=full, gpt_width=gpt["model_dim"])
    config |= {"gpt": gpt, "gpt_checkpoint": "gpt.pth", "version": float(variant)}
    if variant != "2.5":
        config["dataset"] = config.get("dataset", {}) | {"bpe_model": "bpe.model"}
    if variant == "1.5":
        save_torch({"model": twin_gpt.layout(variant, gpt, 100)}, folder / "gpt.pth")
    else:
        save_torch(twin_gpt.layout(variant, gpt, twin_audio.feature_width(full)), folder / "gpt.pth")
        for name, width in (("feat1.pt", 192), ("feat2.pt", gpt["model_dim"])):
            save_torch(normal(name, (sum(EMOTION_EXAMPLES), width)), folder / name)
        config |= {"spk_matrix": "feat1.pt", "emo_matrix": "feat2.pt", "emo_num": EMOTION_EXAMPLES}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder
