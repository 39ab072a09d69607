"""transformers on a model folder: `FOLDER OUT [TEXT]`. Hidden states for fixed inputs, or a text's logits."""

import sys

import numpy as np
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from tests.support.values import normal

folder, out, *text = sys.argv[1:]
with torch.inference_mode():
    if text:
        ids = AutoTokenizer.from_pretrained(folder)(text[0], return_tensors="pt").input_ids
        logits = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)(ids).logits
        np.savez(out, ids=ids[0].numpy(), logits=logits[0].numpy())
    else:
        model = AutoModel.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
        result = model(inputs_embeds=torch.from_numpy(normal("inputs", (2, 20, 64))), output_attentions=True)
        np.savez(out, hidden=result.last_hidden_state.numpy(), attention=result.attentions[1][:, -1].numpy())
