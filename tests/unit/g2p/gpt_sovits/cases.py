import numpy as np

from mlx_engines.g2p.models.gpt_sovits import RESOURCES, SYMBOLS, GptSovitsTokenizer
from tests.models.gpt_sovits.text_cases import SENTENCES
from tests.support.parity import committed


def build(models, *, tagger=True, polyphones=None, is_v1=False):
    files = {r.name: models / r.path for r in RESOURCES if tagger or not r.optional}
    return GptSovitsTokenizer(lambda name: files[name].read_bytes(), files.__contains__, polyphones, is_v1=is_v1)


def mismatches(tokenizer, name, reference=None):
    """The sentences on which anything differs from the reference, with both sides' phones."""
    reference = reference or committed("gpt-sovits-phones")
    language, found = name.split()[0], {}
    columns = [_rows(reference[f"{name} {kind}"]) for kind in ("ids", "bert", "counts", "closed")]
    for text, *theirs in zip(SENTENCES[name.removesuffix(" g2pw")], *columns, strict=True):
        tokens = tokenizer.encode([text], language)
        ours = [
            list(tokens.ids),
            [token for span in tokens.spans for token in span.bert_ids],
            [count for span in tokens.spans for count in span.phones_per_character],
        ]
        if ours != theirs[:3] or tokens.unspoken:
            found[text] = tokens.phonemes, " ".join(SYMBOLS[token] for token in theirs[0])
    return found


def v1_mismatches(tokenizer, language):
    """The sentences whose ids differ from those that upstream gives v1."""
    rows = _rows(committed("gpt-sovits-upstream")[f"v1 phones/{language}"])
    pairs = zip(SENTENCES[language], rows, strict=True)
    return [text for text, ids in pairs if list(tokenizer.encode([text], language).ids) != ids]


def closed_ids(name):
    """The reference's ids once it has added its stops."""
    return _rows(committed("gpt-sovits-phones")[f"{name} closed"])


def _rows(values):
    return [row[:-1].tolist() for row in np.split(values, np.flatnonzero(values == -1)[:-1] + 1)]
