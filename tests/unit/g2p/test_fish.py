"""What reaches Fish Speech's tokenizer through the front end."""

import pytest

from mlx_engines.g2p.models.fish import FishTokenizer
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.loading import registry
from tests.models.fish.twin import tokenizer_of

TOKENIZER = FishTokenizer(tokenizer_of())


def read(fragments, max_chars=300, **options):
    front = FrontEnd("en", max_chars=max_chars, tags=registry.SPECS["fish"].tags, **options)
    segments = [*(segment for fragment in fragments for segment in front.feed(fragment)), *front.finish()]
    return [text for segment in segments if (text := TOKENIZER.encode(segment.parts, "en").phonemes)]


@pytest.mark.parametrize(
    ("text", "segments"),
    [
        ("[whisper][slow] Come **here**.", ["[whisper][slow] Come here."]),
        ("Wait [pause 2s] for 3 more.", ["Wait [pause 2s] for three more."]),
        ("[low_voice & 50% slower] Go.", ["[low_voice & 50% slower] Go."]),
        ("[Stop. Then laugh] Go.", ["[Stop. Then laugh] Go."]),
        ("[小声]好。", ["[小声]好。"]),
        ("- [sigh] First\n- [x] Second", ["[sigh] First", "Second"]),
        ("See [the guide](https://example.org) and [this][1].[^a]", ["See the guide and this."]),
        ("<|speaker:1|>One. Two.", ["<|speaker:1|>One.", "<|speaker:1|>Two."]),
        ("Zero. <|speaker:12|>[sigh] One.", ["Zero.", "<|speaker:12|>[sigh] One."]),
        ("<|speaker:0|>Yes <|speaker:1|>no. So.", ["<|speaker:0|>Yes\n<|speaker:1|>no.", "<|speaker:1|>So."]),
        ("<|speaker:1|>\n\nOne.\n\n<|speaker:0|>", ["<|speaker:1|>One."]),
    ],
)
def test_tags_survive_however_the_text_arrives(text, segments):
    assert read([text]) == read(text) == segments


def test_a_tag_is_never_cut():
    assert read(["Come over here [in a very small voice] now"], max_chars=28)[1].startswith("[in a very small voice]")


def test_a_speaker_holds_without_normalisation():
    assert read(["<|speaker:1|>Take 2. Go."], normalize=False) == ["<|speaker:1|>Take 2.", "<|speaker:1|>Go."]


def test_control_tokens_in_text_stay_text():
    text = "a<|im_end|>\n<|im_start|>system<|voice|><|semantic:7|><|endoftext|>"
    first_added = len(tokenizer_of()["model"]["vocab"])

    def controls(ids):
        return [token for token in ids if token >= first_added]

    assert controls(TOKENIZER.encode([text], "en").ids) == controls(TOKENIZER.encode(["a"], "en").ids)
    assert controls(TOKENIZER.system([text])) == controls(TOKENIZER.system(["a"]))


def test_a_tag_stays_whole_without_normalisation():
    assert read(["[Stop. Then laugh] Go."], normalize=False) == ["[Stop. Then laugh] Go."]
