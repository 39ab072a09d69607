"""How well the front end reads: `python -m tests.benchmarks.text [DATA] [--failures]`.

`text_sample.tsv` holds sentences of our own with model-labelled readings; " | " parts their segments. DATA is a folder
of JSON Lines files:

- `nemo-normalization.jsonl`, cases from NeMo-text-processing's tests: `lang`, `text`, and a list as `expected`.
- `golden-rules.jsonl`, pySBD's English rules: `rule`, `text`, and its sentences as `expected`.
- `misread.jsonl`: `kind`, `lang`, `text`, and as `expected` what must hold, in clauses parted by ";".

Readings are compared without case, spaces or punctuation.
"""

import argparse
import json
import unicodedata
import warnings
from collections import Counter
from pathlib import Path

import regex

import mlx_engines
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.spelling.numerals import in_words


def squeezed(text):
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", unicodedata.normalize("NFKC", text).casefold())


def rows(path):
    return map(json.loads, path.read_text("utf-8").splitlines())


def sample():
    for line in Path(__file__).with_name("text_sample.tsv").read_text("utf-8").splitlines():
        language, text, expected = line.split("\t")
        got = mlx_engines.normalize_text(text, language)
        yield language, list(map(squeezed, got)) == list(map(squeezed, expected.split(" | "))), text, got


def nemo(folder):
    for case in rows(folder / "nemo-normalization.jsonl"):
        got = " ".join(mlx_engines.normalize_text(case["text"], case["lang"]))
        yield case["lang"], squeezed(got) in map(squeezed, case["expected"]), case["text"], got


def sentence_rules(folder):
    """Normalising takes bullets out of a segment's source, and two of the rules expect them."""
    for case in rows(folder / "golden-rules.jsonl"):
        for name, normalize in (("default", True), ("--no-normalize", False)):
            got = [s.source for s in FrontEnd("en", max_chars=1000, normalize=normalize).read([case["text"]])]
            yield name, got == case["expected"], case["text"], got


def misread(folder):
    for case in rows(folder / "misread.jsonl"):
        if case["kind"] == "heteronym":  # through Piper's default voice
            got = " ".join(tokens.phonemes for tokens in mlx_engines.phonemize(case["text"]))
            wanted = regex.search("/(.*)/", case["expected"])[1]
            yield "heteronyms", bool(regex.search(wanted, regex.sub("[ˈˌ]", "", got))), case["text"], got
        else:
            got = mlx_engines.normalize_text(case["text"], case["lang"])
            clauses = regex.split(r"; |, (?=one s)", case["expected"])
            yield "others", all(holds(clause, case, got) for clause in clauses), case["text"], got


def holds(clause, case, segments):
    language, said = case["lang"], " ".join(segments)
    said = regex.sub(r"\d+", lambda digits: in_words(int(digits[0]), language, "numbering"), said)  # as eSpeak would
    if clause in ("one segment", "one sentence"):
        return len(segments) == 1
    if clause == "each number stays with its item":
        return len(segments) == len(regex.findall(r"\d\.", case["text"])) and all(" " in text for text in segments)
    if clause == "digit by digit":
        digits = "".join(in_words(int(digit), language, "numbering") for digit in regex.findall(r"\d", case["text"]))
        return squeezed(digits.replace("영", "공")) in squeezed(said)
    if clause.startswith("no "):
        return clause[3:].strip("'") not in regex.findall(r"\w+", said)
    if case["kind"].startswith("think"):
        return squeezed(clause) == squeezed(said)
    return any(squeezed(reading) in squeezed(said) for reading in clause.split(" or "))


def report(title, results, show_failures):
    right, total = Counter(), Counter()
    for group, is_right, text, got in results:
        right[group] += is_right
        total[group] += 1
        if show_failures and not is_right:
            print(f"  {group}: {text!r} is {got!r}")
    groups = ", ".join(f"{group} {right[group]}/{total[group]}" for group in total)
    print(f"{title}: {right.total() / total.total():.1%} ({groups})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--failures", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mlx_engines.SpeechWarning)
    report("Model-labelled sample", sample(), arguments.failures)
    if arguments.data:
        for title, measure in (("NeMo", nemo), ("Sentence rules", sentence_rules), ("Once misread", misread)):
            report(title, measure(arguments.data), arguments.failures)


if __name__ == "__main__":
    main()
