"""Arguments `FOLDER INPUT OUT`: transformers' last hidden states for an npy file.

They are given in float32, and in float64 to show how far that is from exact.
"""

import sys

import numpy as np
import torch
import transformers

folder, given, out = sys.argv[1:]
model, x = transformers.AutoModel.from_pretrained(folder).eval(), torch.from_numpy(np.load(given))
with torch.no_grad():
    single = model(x).last_hidden_state
    double = model.double()(x.double() if x.is_floating_point() else x).last_hidden_state
np.savez(out, single=single.numpy(), double=double.numpy())
