"""Its cases for the contract suite."""

from tests.contract.cases import Case

CASES = [
    Case(
        "kokoro",
        "steady",
        others=({"voice": "bf_emma", "speed": 1.5}, {"voice": "af_heart(2)+af_sky"}),
        texts=("A long low hum rolled over the moor.", "Row on.", "Oh."),
        tokens_in_a_step=0,
    )
]
