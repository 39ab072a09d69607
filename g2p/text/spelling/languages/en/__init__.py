"""English, in more depth than the shared rules give."""

from mlx_engines.g2p.text.spelling.languages.en import capitals, dates, measures, names, programs, streets
from mlx_engines.g2p.text.spelling.languages.en.speller import EnglishNumbers
from mlx_engines.g2p.text.spelling.rules import Rule


class English(EnglishNumbers):
    def first_rules(self) -> list[Rule]:
        return [*dates.date_rules(self), *streets.rules(self.label, self.digits), *programs.RULES]

    def early_rules(self) -> list[Rule]:
        return [*measures.kitchen_rules(self), *dates.time_rules(self), *names.early_rules(self), *measures.rules(self)]

    def late_rules(self) -> list[Rule]:
        return [*measures.late_rules(self), *names.late_rules(self)]

    def last_rules(self) -> list[Rule]:
        return [*names.SYMBOL_RULES, *capitals.rules()]
