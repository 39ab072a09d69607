"""G2PW: a BERT that chooses among the readings of a Mandarin character, by its context."""

from collections import defaultdict

import mlx.core as mx
import numpy as np

from mlx_engines.g2p.models.gpt_sovits.characters import MOST_CHARACTERS, BertCharacters
from mlx_engines.g2p.models.gpt_sovits.han import converter
from mlx_engines.g2p.models.gpt_sovits.resources import BERT_TOKENIZER_NAME
from mlx_engines.networks.bert import Bert
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import worker

_CONTEXT = 16  # characters that it sees before a clause's first polyphone, and after its last


class Polyphones:
    """The tokenizer's `polyphones`. Built on the worker thread; called from any."""

    def __init__(self, weights: Weights) -> None:
        bundle = weights.bundle
        config = bundle.read_json("g2pw.json")
        self._bert = Bert(weights / "bert", config)
        self._readings, self._tags = Linear(weights / "readings"), Linear(weights / "tags")
        self._log_gates = weights.array("log_gates")  # (choices, parts of speech)
        self._ids = BertCharacters(bundle.file(BERT_TOKENIZER_NAME).read_bytes())
        if self._ids.size > self._bert.tokens.rows:
            raise bundle.damaged("G2PW has fewer tokens than BERT's tokenizer")
        self._fixed: dict[str, str | None] = config["fixed"]
        self._choices: defaultdict[str, list[int]] = defaultdict(list)
        characters, labels, self._pinyin = zip(*(choice.split(" ") for choice in config["choices"]), strict=True)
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
        scores = worker.run(lambda: np.array(self.network(*map(mx.array, inputs))))
        return dict(zip(places, np.split(scores, np.cumsum(counts)[:-1]), strict=True))

    def network(self, ids: mx.array, positions: mx.array, choices: mx.array, labels: mx.array) -> mx.array:
        """One score for each choice, which is a reading of the character at its position."""
        hidden = self._bert(ids[None])[0][positions]
        logits = mx.take_along_axis(self._readings(hidden), labels[:, None], axis=1)[:, 0]
        return logits + self._log_gates[choices, self._tags(hidden).argmax(axis=-1)]


def load_polyphones(weights: Weights) -> Polyphones | None:
    """From a bundle's top-level weights. None for a bundle without G2PW."""
    return Polyphones(weights / "g2pw") if "g2pw" in weights else None
