"""Our side of the tokenizers' parity: a vocabulary through the converter, and a text through the front end."""

import json
from types import SimpleNamespace

from mlx_engines.converters.models.indextts.text import convert_text
from mlx_engines.g2p.models.indextts import marks
from mlx_engines.g2p.models.indextts.languages import language_id
from mlx_engines.g2p.models.indextts.tokenizer import load
from mlx_engines.g2p.text.frontend import FrontEnd
from tests.models.indextts.cases_text import texts


def converted(version, vocabulary, rows, folder):
    folder.mkdir(exist_ok=True)
    writer = SimpleNamespace(
        add_file=lambda name, data: (folder / name).write_bytes(data),
        add_json=lambda name, content: (folder / name).write_text(json.dumps(content)),
    )
    convert_text(version, vocabulary, SimpleNamespace(writer=writer), rows)
    return load(SimpleNamespace(file=folder.joinpath, read_json=lambda name: json.loads((folder / name).read_text())))


def segments(text, language, **options):
    front_end = FrontEnd(language, max_chars=180, tags=marks.PATTERN, **options)
    return [segment.parts for segment in (*front_end.feed(text), *front_end.finish())]


def read(tokenizer, text, language, **options):
    (parts,) = segments(text, language, **options)
    return tokenizer.encode(tokenizer.adapt(parts, language), language)


def check_ids(tokenizer, version, expected):
    assert tokenizer.size == expected["size"]
    for index, (language, text) in enumerate(texts(version)):
        assert list(tokenizer.encode([text], language).ids) == expected[f"ids{index}"].tolist(), text
        if len(segments(text, language)) == 1:
            assert list(read(tokenizer, text, language).ids) == expected[f"ids{index}"].tolist(), text
        if version == "2.5":
            assert language_id(language) == expected[f"language_{language}"]
