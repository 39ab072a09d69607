"""What Piper's vocoder is given for a sentence, and the same through its package."""

from unittest import mock

import numpy as np

from mlx_engines.networks.vits.decoder import Vocoder
from tests.support.packages import decoded, opened

SENTENCE = "Please close the window before you leave."


def vocoder_call(tts, sentence, **options):
    """The latents, and the audio that MLX makes of them."""
    with mock.patch.object(Vocoder, "__call__", autospec=True, side_effect=Vocoder.__call__) as vocoder:
        audio = tts.synthesize(sentence, seed=1, **options).samples
    return np.concatenate([call.args[1] for call in vocoder.call_args_list], axis=1), audio


def through_package(folder, latents, speaker=0):
    return decoded(opened(folder), "vocoder", {"latents": latents}, {"speaker": [speaker]})
