import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.models.gpt_sovits.g2pw import convert_g2pw
from mlx_engines.g2p.models.gpt_sovits.resources import BERT_TOKENIZER_NAME
from mlx_engines.models.gpt_sovits.polyphones import G2pw, Polyphones
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading
from mlx_engines.runtime import worker
from tests.models.gpt_sovits.text_cases import POLYPHONE_CLAUSES
from tests.models.gpt_sovits.twin_text import TOKENIZER


def load(models, source, folder, quantize="fp32"):
    """Through a bundle that holds G2PW alone."""
    with writing_bundle(folder / "bundle") as writer:
        writer.add_file(BERT_TOKENIZER_NAME, (models / TOKENIZER).read_bytes())
        convert_g2pw(source, Conversion(writer, quantize))
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))

    def build():
        bundle, compute = Bundle.open(folder / "bundle"), Compute(packed=quantize != "fp32", cpu_tuned=True)
        with loading(bundle, packed=compute.packed) as weights:
            network = G2pw(weights / "g2pw")
        compute.apply(network)
        return Polyphones(network, bundle)

    return worker.run(build)


def probabilities(polyphones):
    scores = [scores for text in POLYPHONE_CLAUSES for scores in polyphones.scores(text).values()]
    return np.concatenate([np.exp(row) / np.exp(row).sum() for row in scores])
