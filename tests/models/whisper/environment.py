"""OpenAI's own package, for what transformers leaves to its callers: the fallback's defaults, and the prompt's."""

from tests.support.environments import Environment

OPENAI = Environment(
    "openai-whisper", [["numpy", "numba", "tiktoken", "tqdm"], ["--no-deps", "openai-whisper==20250625"]]
)

# For the time of a LoRA step.
PEFT = Environment("peft", [["transformers", "peft", "soundfile"]])
