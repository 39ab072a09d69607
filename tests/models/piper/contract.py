"""Its cases for the contract suite."""

from tests.contract.cases import Case

CASES = [
    Case(
        "piper",
        "multi-speaker",
        others=({"voice": "bo", "speed": 1.5}, {"noise_w": 0.1, "noise_scale": 1}),
        texts=("A long low hum rolled over the moor.", "Row on.", "Oh."),
        tokens_in_a_step=0,
    )
]
