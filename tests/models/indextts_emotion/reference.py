"""Runs in the reference's environment: OUT FOLDER LIMIT.

Upstream generates with transformers, as here but in float16. The prompt and the parsing are Mizuoto's.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from mizuoto.text.tokenize.bpe import load_bpe
from mizuoto_indextts.qwen_emotion import QwenEmotion, chat_prompt
from transformers import AutoModelForCausalLM

from tests.models.indextts_emotion import cases


def weights(description, tokens, tokenizer):
    reader = object.__new__(QwenEmotion)
    reader.generate, reader.tokenizer = lambda *_, **__: tokens, tokenizer
    return list(reader.inference(description).values())


def main(out, folder, limit):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32), load_bpe(Path(folder))
    results = {}
    for index, description in enumerate(cases.DESCRIPTIONS):
        question = tokenizer.encode(chat_prompt(description))
        done = model.generate(
            torch.tensor([question]), max_new_tokens=int(limit), output_logits=True, return_dict_in_generate=True
        )
        tokens = done.sequences[0, len(question) :].tolist()
        results |= {
            f"question{index}": question,
            f"tokens{index}": tokens,
            f"logits{index}": torch.cat(done.logits[:8]).numpy(),
            f"weights{index}": weights(description, tokens, tokenizer),
        }
    results["parsed"] = [
        weights(description, [], SimpleNamespace(decode=lambda *_, answer=answer, **__: answer))
        for answer, description in cases.ANSWERS
    ]
    np.savez(out, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
