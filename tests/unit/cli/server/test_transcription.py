"""Transcription and translation through the official client. Whisper's own tests hold it to OpenAI's package."""

import openai
import pytest

from mlx_engines.cli.server.service import Limits, Service
from mlx_engines.models.whisper.tokens import TEMPERATURES
from mlx_engines.transcription.recognizer import Recognizer
from tests.models.whisper.cases import CLIPS, STEERED
from tests.support.parity import committed
from tests.unit.cli.server.clients import client
from tests.unit.cli.server.conftest import running


@pytest.fixture(scope="module")
def server(twin_bundle):
    with running(Service(None, [str(twin_bundle)], None, "whisper-tiny", Limits())) as server:
        yield server


def hear(server, route="transcriptions", clip=0, **fields):
    with client(server) as api:
        return getattr(api.audio, route).create(model="whisper-1", file=CLIPS[clip], **fields)


def test_a_prompt_steers_and_words_are_timed(server):
    fields = {"language": "en", "response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
    heard = hear(server, **STEERED["prompted"][1], **fields)
    type(heard).model_validate(heard.to_dict())
    assert heard.segments[0].tokens == committed("whisper-words")["prompted.0"].tolist()[1:-2]
    assert [word.word for word in heard.words] == heard.text.split()
    times = [time for word in heard.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 1 < times[-1] <= heard.duration <= heard.usage.seconds


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_translation_is_english(server):
    heard = hear(server, "translations", clip=2, response_format="verbose_json")
    type(heard).model_validate(heard.to_dict())
    upstream = committed("whisper-words")["translated.0"].tolist()
    assert heard.segments[0].tokens[:2] == upstream[1:3]
    assert (heard.language, heard.task) == ("english", "translate")


@pytest.mark.parametrize(
    ("fields", "language", "prompt", "temperatures"),
    [
        ({"temperature": 0}, None, "", TEMPERATURES),
        ({"temperature": 0.4, "languages": ["de"]}, "de", "", (0.4,)),
        (
            {"keywords": ["Calais", "Zoë"], "prompt": "Aboard!", "languages": ["de", "en"]},
            None,
            "Calais, Zoë Aboard!",
            TEMPERATURES,
        ),
    ],
)
def test_the_fields_reach_whisper(server, monkeypatch, fields, language, prompt, temperatures):
    def listen(_, tape, tag, decoding):
        asked.append((tag, decoding.prompt, decoding.temperatures))
        yield from ()
        return 1.0

    asked = []
    monkeypatch.setattr(Recognizer, "_listen", listen)
    assert hear(server, **fields).text == ""
    assert asked == [(language, prompt, temperatures)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"temperature": 1.5}, "from 0 to 1"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"timestamp_granularities": ["letter"], "response_format": "verbose_json"}, "word and segment"),
    ],
)
def test_a_bad_field_is_named(server, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        hear(server, **fields)
