"""G2PW: a BERT that chooses among the readings of a Mandarin character, by its context."""

from collections import defaultdict

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.gpt_sovits.characters import MOST_CHARACTERS, BertCharacters
from mlx_engines.g2p.models.gpt_sovits.han import converter
from mlx_engines.g2p.models.gpt_sovits.resources import BERT_TOKENIZER_NAME
from mlx_engines.models.gpt_sovits.config import G2pwConfig
from mlx_engines.networks.bert import Bert
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.residency import read_if_deferred
from mlx_engines.nn.weights import Weights, read_config
from mlx_engines.runtime import worker

_CONTEXT = 16  # characters that it sees before a clause's first polyphone, and after its last


class G2pw(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = read_config(weights.bundle, G2pwConfig, "g2pw.json")
        self.bert = Bert(weights / "bert", self.config)
        self.reading_head = Linear(weights / "readings")
        self.tag_head = Linear(weights / "tags")
        self.log_gates = weights.array("log_gates")  # (choices, parts of speech)

    def __call__(self, ids: mx.array, positions: mx.array, choices: mx.array, labels: mx.array) -> mx.array:
        """A score for each choice, which is a reading of the character at its position.

        `ids` is (batch, time), and the others are (batch, choices).
        """
        hidden = mx.take_along_axis(self.bert(ids), positions[..., None], axis=1)
        logits = mx.take_along_axis(self.reading_head(hidden), labels[..., None], axis=-1)[..., 0]
        return logits + self.log_gates[choices, mx.stop_gradient(self.tag_head(hidden)).argmax(axis=-1)]


class Polyphones:
    """The tokenizer's `polyphones`. It may be called from any thread."""

    def __init__(self, network: G2pw, bundle: Bundle) -> None:
        self.network = network
        self._ids = BertCharacters(bundle.file(BERT_TOKENIZER_NAME).read_bytes())
        if self._ids.size > network.bert.tokens.rows:
            raise bundle.damaged("G2PW has fewer tokens than BERT's tokenizer")
        self._fixed = network.config.fixed
        self._choices: defaultdict[str, list[int]] = defaultdict(list)
        characters, labels, self._pinyin = zip(*(choice.split(" ") for choice in network.config.choices), strict=True)
        self._labels = np.array(labels, np.int32)
        for choice, character in enumerate(characters):
            self._choices[character].append(choice)

    def __call__(self, clause: str) -> list[str | None]:
        pieces = (clause[start : start + MOST_CHARACTERS] for start in range(0, len(clause), MOST_CHARACTERS))
        return [syllable for piece in pieces for syllable in self._read(piece)]

    def _read(self, text: str) -> list[str | None]:
        traditional = converter("s2tw").convert(text)  # which is what the model knows
        text = traditional if len(traditional) == len(text) else text
        syllables = [self._fixed.get(character) for character in text]
        for place, scores in self.scores(text).items():
            syllables[place] = self._pinyin[self._choices[text[place]][scores.argmax()]] or None
        return syllables

    def scores(self, text: str) -> dict[int, np.ndarray]:
        """For each polyphone's place in traditional text, the log-probabilities of its readings, plus a constant."""
        places = [place for place, character in enumerate(text) if character in self._choices]
        if not places:
            return {}
        start = max(0, places[0] - _CONTEXT)
        ids = self._ids(text[start : places[-1] + _CONTEXT + 1])
        counts = [len(self._choices[text[place]]) for place in places]
        choices = np.concatenate([self._choices[text[place]] for place in places]).astype(np.int32)
        positions = np.repeat(np.array(places, np.int32) - start + 1, counts)
        inputs = (np.array(ids, np.int32), positions, choices, self._labels[choices])

        def run() -> np.ndarray:
            read_if_deferred(self.network)
            return np.array(self.network(*(mx.array(x[None]) for x in inputs))[0])

        return dict(zip(places, np.split(worker.run(run), np.cumsum(counts)[:-1]), strict=True))
