"""g2p_en's encoder and decoder, one GRU each, which guess the phones of a word that no dictionary has."""

from pathlib import Path
from string import ascii_lowercase

import numpy as np

from mlx_engines.g2p.models.gpt_sovits.symbols import ARPABET, UNKNOWN

_LETTERS = {letter: index for index, letter in enumerate(ascii_lowercase, 3)}
_OTHER_LETTER, _WORD_END = 1, 2
_PHONES = ("", UNKNOWN, "", "", *("" if phone == "UW" else phone for phone in sorted([*ARPABET, "UW"])))
_START, _END = 2, 3
_MOST_PHONES = 20


class Guesser:
    def __init__(self, checkpoint: Path) -> None:
        with np.load(checkpoint) as stored:
            self._weights: dict[str, np.ndarray] = dict(stored)

    def __call__(self, word: str) -> list[str]:
        state = np.zeros(self._weights["enc_w_hh"].shape[1], np.float32)
        for letter in [*(_LETTERS.get(letter, _OTHER_LETTER) for letter in word), _WORD_END]:
            state = self._step("enc", letter, state)
        phones, phone = [], _START
        for _ in range(_MOST_PHONES):
            state = self._step("dec", phone, state)
            phone = int(np.argmax(self._weights["fc_w"] @ state + self._weights["fc_b"]))
            if phone == _END:
                break
            phones.append(_PHONES[phone])
        return list(filter(None, phones))

    def _step(self, side: str, symbol: int, state: np.ndarray) -> np.ndarray:
        weights = self._weights
        given = (weights[f"{side}_w_ih"] @ weights[f"{side}_emb"][symbol] + weights[f"{side}_b_ih"]).reshape(3, -1)
        held = (weights[f"{side}_w_hh"] @ state + weights[f"{side}_b_hh"]).reshape(3, -1)
        reset, keep = 0.5 + 0.5 * np.tanh((given[:2] + held[:2]) / 2)
        return np.asarray(keep * state + (1 - keep) * np.tanh(given[2] + reset * held[2]))
