"""How upstream samples the flow of versions 2 and 2.5."""

STEPS = 25
GUIDANCE = 0.7
