"""What reaches the model, for text as people and language models write it."""

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.g2p.languages import espeak
from mlx_engines.g2p.models.piper import PiperTokenizer


def phonemes(text, **options):
    return [segment.phonemes for segment in mlx_engines.phonemize(text, **options)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('"Shut the gate," she said. "Now."', "Shut the gate, she said. Now."),
        ("We’ll see, won’t we?", "We'll see, won't we?"),
        ("Step ③ covers 4 m².", "Step three covers four square meters."),
        ("**Careful:** the *left* tap is hot.", "Careful: the left tap is hot."),
        ("Dr. Oak paid $3.50.", "Doctor Oak paid three dollars and fifty cents."),
    ],
)
def test_text_is_read_as_a_person_would(written, said):
    assert phonemes(written) == phonemes(said, normalize=False)


@pytest.mark.parametrize("text", ["", " \n", '"', "...", "***", []])
def test_text_without_words_is_refused(piper, text):
    with pytest.raises(InputError, match="nothing to speak"):
        piper.synthesize(text)


@pytest.mark.parametrize("text", [None, b"Hello", 3, [b"Hello"]])
def test_text_of_another_type_is_refused(piper, text):
    with pytest.raises(InputError, match="string"):
        piper.synthesize(text)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("char", ["你", "ᚠ", "\ue000", "\x01"])
def test_what_cannot_be_spoken_is_reported_every_time(char, normalize):
    for _ in range(2):
        with pytest.warns(SpeechWarning, match=f"U\\+{ord(char):04X}"):
            assert phonemes(f"Say {char} now.", normalize=normalize) == phonemes("Say now.")


def test_a_text_of_unspeakable_characters_names_them(piper):
    with pytest.raises(InputError, match="你"):
        piper.synthesize("你好")


def test_espeaks_markup_stays_text():
    assert phonemes("[[h@l'oU]]", normalize=False) != phonemes("hello", normalize=False)


def test_phonemes_fed_back_give_the_same_ids():
    first = mlx_engines.phonemize("Hello there, friend. Is it late?")
    assert mlx_engines.phonemize("\n".join(s.phonemes for s in first), prephonemized=True) == first


def test_a_lexicon_respells_or_gives_phonemes():
    lexicon = {"SQL": "sequel", "Nguyen": "/wˈɪn/"}
    assert phonemes("Ask Nguyen about SQL.", lexicon=lexicon) == phonemes("Ask win about sequel.")
    assert phonemes("Nguyen, come.", lexicon=lexicon) == phonemes("Win, come.")
    assert phonemes("Hello Nguyen.", lexicon=lexicon) == phonemes("Hello win.")


def test_a_long_sentence_is_cut_and_loses_nothing():
    segments = phonemes("The barge drifted past the mill and " * 25 + "stopped.")
    assert len(segments) > 2
    assert " ".join(segments).count("bˈɑːdʒ") == 25
    assert segments[-1].endswith("stˈɒpt.")


def test_a_pause_is_whole_samples_and_leaves_both_words_as_they_were(piper):
    sit, stay = (chunk.samples for chunk in piper.stream("Sit. Stay.", seed=1, pause=0, first_chunk=4096))
    paused = piper.synthesize("Sit. Stay.", seed=1, pause=0.25, first_chunk=4096).samples
    np.testing.assert_array_equal(paused, np.concatenate([sit, np.zeros(5512), stay]))


def test_a_crash_of_espeak_costs_one_word(monkeypatch):
    ask = espeak._Host._ask

    def crash_on_one_word(host, voice, text):
        if "fatal" in text:
            host._process.kill()
            host._process.wait()
        return ask(host, voice, text)

    expected, _ = espeak.phonemize("a word", "en")
    monkeypatch.setattr(espeak._Host, "_ask", crash_on_one_word)
    assert espeak.phonemize("a fatal word", "en") == (expected, ["fatal"])


def tokenizer(**changes):
    table = {symbol: [i] for i, symbol in enumerate(["_", "^", "$", "a", "ɪ", "aɪ", "и", "\u0306"])}
    config = {"phoneme_id_map": table, "phoneme_type": "espeak", "espeak_voice": "en", "vowel_clusters": []}
    return PiperTokenizer(config | changes)


def test_voices_that_read_letters_or_merge_vowels():
    assert tokenizer(phoneme_type="text").encode(["Й"], "uk").ids == (1, 0, 6, 0, 7, 0, 2)
    merged = tokenizer(vowel_clusters=[["a", "ɪ"]]).encode(["eye"], "en")
    assert (merged.ids, merged.unspoken) == ((1, 0, 5, 0, 2), ("ˈ",))


@pytest.mark.parametrize("change", [{"phoneme_type": "thai"}, {"espeak_voice": "zz-none"}])
def test_a_voice_without_our_g2p_asks_for_phonemes(change):
    with pytest.raises(InputError, match="prephonemized"):
        tokenizer(**change).encode(["word"], "en")
