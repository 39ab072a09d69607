"""What is true of units' symbols in every language."""

from mlx_engines.g2p.text.spelling.rules import compiled

_PREFIXES = "kMGTmμn"
_PREFIXED = "kW MW GW TW mW kWh MWh GWh TWh kV mV mA mAh kHz MHz GHz kJ MJ kPa MPa kΩ kN ms μs ns μm nm μg kcal"
# Units that are no word in any case: 3 kwh, 5 KG, 2 Tbsp.
_IN_ANY_CASE = (
    "km cm mm kg mg mL KB MB GB TB Hz kHz MHz GHz kW Wh kWh MWh GWh mAh kV mV mph kph km/h rpm fps bpm kbps Mbps Gbps "
    "kcal kJ kPa hPa psi dB oz lb lbs ft tsp tbsp tbs hr hrs min mins sec secs px ppm dpi qt °C °F"
)
# Letters that name a unit only as these patterns have them, since they also label seats, rooms and bearings.
DOUBTFUL_UNITS = {
    "A": r"(?<=\d |[.,]\d+)A(?:$|[.,;)](?!\p{L})| \p{Ll})",
    "K": r"(?<=\d )K(?!-)",
    "N": r"N(?! \p{Lu}|[.,]? ?\d)",
    "ML": r"(?<=\d)ML|ML(?! \p{Ll})|ML of",
    "t": r"(?<=\d )t(?!-)",
    "v": r"(?<=\d)v(?! ?\d)",
    "w": r"(?<=\d\d)w",
    "in": r"(?<=\d)in|in(?:\.(?= )| ?[x×)]| (?:long|wide|tall|high|thick|deep|apart)\b)|(?<=\.\d+ )in\.?$",
}


def is_unit_here(unit: str, text: str, start: int) -> bool:
    return unit not in DOUBTFUL_UNITS or bool(compiled(DOUBTFUL_UNITS[unit]).match(text, start))


def with_prefixes(units: dict[str, str], prefixes: str) -> dict[str, str]:
    """Adds kW to W, and so on, where the language has no entry of its own."""
    words = dict(zip(_PREFIXES, prefixes.split(), strict=True))
    made = {}
    for unit in _PREFIXED.split():
        if base := units.get(unit[1:]):
            prefix, forms = words[unit[0]].replace("␣", " "), base.lstrip("♀").split("|")
            made[unit] = "♀" * base.startswith("♀") + "|".join(prefix + form[0].lower() + form[1:] for form in forms)
    return made | units


def in_any_case(units: dict[str, str]) -> dict[str, str]:
    return {unit.lower(): units[unit] for unit in _IN_ANY_CASE.split() if unit in units}
