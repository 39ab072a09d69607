"""Aligns known words by CTC with transformers' wav2vec2: `python -m tests.support.reference_word_starts FOLDER`.

The folder holds `words.json` and `clips.npz` at 16 kHz, and is given `starts.json`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoProcessor, Wav2Vec2ForCTC

MODEL = "facebook/wav2vec2-base-960h"
RATE = 16_000


def first_frames(log_probabilities, labels, blank):
    """Where each label begins on the likeliest CTC path. Odd states are the labels, and even ones the blanks."""
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    may_skip = np.r_[False, False, states[2:] != states[:-2]]
    scores, moves = np.r_[0.0, np.full(len(states) - 1, -np.inf)], []
    for frame in log_probabilities:
        skipping = np.where(may_skip, np.roll(scores, 2), -np.inf)
        choices = np.stack([scores, np.r_[-np.inf, scores[:-1]], skipping])
        moves.append(choices.argmax(axis=0))
        scores = choices.max(axis=0) + frame[states]
    state, path = len(states) - 2 + int(scores[-2:].argmax()), []
    if np.isinf(scores[state]):
        raise ValueError("the clip is too short for its words")
    for move in reversed(moves):
        path.append(state)
        state -= move[state]
    return np.searchsorted(path[::-1], np.arange(1, len(states), 2))


def starts(model, processor, samples, words):
    vocabulary = processor.tokenizer.get_vocab()
    spellings = [[vocabulary[letter] for letter in word.upper() if letter in vocabulary] for word in words]
    if not all(spellings) or any(letter.isdigit() for word in words for letter in word):
        raise ValueError(f"each word must be spelt in English letters: {words}")
    labels = [label for spelling in spellings for label in (*spelling, vocabulary["|"])]
    logits = model(processor(samples, sampling_rate=RATE, return_tensors="pt").input_values).logits[0]
    frames = first_frames(logits.log_softmax(-1).numpy(), labels, processor.tokenizer.pad_token_id)
    firsts = np.cumsum([0, *(len(spelling) + 1 for spelling in spellings[:-1])])
    return (frames[firsts] * model.config.inputs_to_logits_ratio / RATE).tolist()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    model, processor = Wav2Vec2ForCTC.from_pretrained(MODEL).eval(), AutoProcessor.from_pretrained(MODEL)
    clips, texts = np.load(folder / "clips.npz").values(), json.loads((folder / "words.json").read_text())
    with torch.no_grad():
        found = [starts(model, processor, *pair) for pair in zip(clips, texts, strict=True)]
    (folder / "starts.json").write_text(json.dumps(found))
