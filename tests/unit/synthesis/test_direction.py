"""Pauses, voices, rates and casts, as sound."""

import asyncio
import json
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.g2p.types import Flush
from mlx_engines.synthesis import cast as casts
from mlx_engines.synthesis.cast_file import read_cast
from mlx_engines.tasks.narration import journal
from tests.models.fish import twin as fish_twin
from tests.models.fish.checks import voice as fish_voice
from tests.support.commands import speech
from tests.support.parity import assert_same_audio, joined

DIALOGUE = "Dusk.\nANN: Row on. [pause:1s]\n**Bob:** No.\nAnn: Oh. [pause:0.5s]"

pytestmark = pytest.mark.filterwarnings("ignore:.*cut off")


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


@pytest.fixture(scope="module")
def fish_bundle(tmp_path_factory):
    return mlx_engines.fetch_model(fish_twin.write(tmp_path_factory.mktemp("fish")))


@pytest.fixture(scope="module")
def cast(fish_bundle):
    return {"ANN": {"voice": "bo", "speed": 1.5}, "Bob": {"model": str(fish_bundle), "max_frames": 3}}


def second_line(tts, text, **options):
    """As the second segment of a text in that one voice."""
    options |= {"seed": 1, "pause": 0}
    return tts.synthesize(f"Oh. {text}", **options).samples[len(tts.synthesize("Oh.", **options).samples) :]


def test_a_pause_is_exact_silence_in_place_of_the_usual_one(twin):
    first, second = twin.synthesize("Oh.", seed=1).samples, second_line(twin, "Row on.")
    quiet = [np.zeros(round(seconds * twin.sample_rate)) for seconds in (0.25, 2, 1)]
    text = '[pause:250ms]Oh.\n\n[pause:1.5s] 🎉 <break time="0.5s"/> Row on. [pause:1s]'
    with pytest.warns(SpeechWarning, match="cannot say"):
        said = twin.synthesize(text, seed=1).samples
    assert np.array_equal(said, np.concatenate([quiet[0], first, quiet[1], second, quiet[2]]))
    assert twin.synthesize("[pause:2s]").duration == 2
    flushed = twin.synthesize(["Oh. [pause:2s]", Flush(), Flush(), " Row on."], seed=1).samples
    assert np.array_equal(flushed, np.concatenate([first, quiet[1], second]))


@pytest.mark.parametrize(
    ("text", "options", "same"),
    [
        ("[voice:BO]Row on.", {}, {"voice": "bo"}),
        ("[voice:Nova]Row on.", {"voice_aliases": {"nova": "bo"}}, {"voice": "bo"}),
        ('<voice name="7"><prosody rate="150%">Row on.', {"speed": 2}, {"voice": "7", "speed": 3}),
        (
            "\nANN: Row on.",
            {"cast": {"Ann": {"Voice": "bo", "speed": "2"}}, "speed": 0.75},
            {"voice": "bo", "speed": 1.5},
        ),
    ],
)
def test_a_voice_or_a_rate_sounds_as_the_option_does(twin, text, options, same):
    assert np.array_equal(second_line(twin, text, **options), second_line(twin, "Row on.", **same))


def test_sentences_are_not_joined_across_direction(twin):
    text = "One. Two. Three. [pause:1s] Four. Five. [voice:bo] Six. Seven."
    lines = twin._begin({"join_sentences": True}).script.read(text)
    assert [line.source for line in lines] == ["One.", "Two. Three.", "Four. Five.", "Six. Seven."]


def test_direction_can_be_turned_off(twin):
    (line,) = twin._begin({"direction": False}).script.read("Say [pause:2s] [voice:x].")
    assert (line.source, line.pause) == ("Say [pause:2s] [voice:x].", None)


def test_a_short_text_cannot_ask_for_much_silence_or_any_speed(twin):
    for text, cause in (("[pause:40s][pause:40s]", "at one place"), ("a[pause:60s]" * 11, "too much silence")):
        with pytest.raises(InputError, match=cause):
            list(twin._begin({}).script.read(text))
    with pytest.warns(SpeechWarning, match="taken as 0.25"):
        slowest = second_line(twin, '<prosody rate="0%">Oh.')
    assert np.array_equal(slowest, second_line(twin, "Oh.", speed=0.25))


def test_a_text_names_no_path_and_no_model(twin, fish_bundle, tmp_path):
    fish = mlx_engines.load(fish_bundle)
    fish_voice(1)["voice_sample"][0].save(clip := tmp_path / "clip.wav")
    for tts in (twin, fish):
        for name in (clip, fish_bundle, "kokoro", "../voices"):
            with pytest.raises(InputError, match="has no voice"):
                tts.synthesize(f'<voice name="{name}">Oh.')


def test_ipa_goes_only_to_a_model_that_reads_it(twin_bundle, fish_bundle):
    text = '<phoneme ph="ˈbɑːθ">bath</phoneme> [pause:1s]'
    assert [tokens.phonemes for tokens in mlx_engines.phonemize(text, twin_bundle)] == ["bˈɑːθ"]
    with pytest.warns(SpeechWarning, match="reads no IPA"):
        assert mlx_engines.phonemize(text, fish_bundle) == mlx_engines.phonemize("bath", fish_bundle)


def test_a_cast_speaks_across_engines_at_the_highest_rate(twin, fish_bundle):
    fish, options = mlx_engines.load(fish_bundle), {"seed": 1, "pause": 0}
    bob = {"max_frames": 3, "speed": 0.5}
    said = twin.synthesize("BOB: No.\nANN: Row on.", cast={"Ann": "bo", "Bob": {"model": fish, **bob}}, **options)
    assert said.sample_rate == fish.sample_rate > twin.sample_rate
    ann = second_line(twin, "Row on.", voice="bo", sample_rate=fish.sample_rate)
    assert np.array_equal(said.samples, np.concatenate([fish.synthesize("No.", **bob, **options).samples, ann]))


def test_a_member_may_be_only_a_models_name(twin_bundle, piper):
    assert mlx_engines.phonemize("ANN: Oh.", twin_bundle, cast={"Ann": piper.name}) == mlx_engines.phonemize("Oh.")


def test_every_way_of_speaking_a_dialogue_agrees_and_loads_each_model_once(twin_bundle, cast):
    tts, options = mlx_engines.load(twin_bundle), {"seed": 1}
    options["cast"] = cast | {"Cy": cast["Bob"] | {"seed": 2}, "Di": {"model": twin_bundle}}

    async def arriving():
        async def letters():
            for letter in DIALOGUE:
                yield letter

        return [chunk async for chunk in tts.astream(letters(), **options)]

    with mock.patch.object(casts, "load_bundle", wraps=casts.load_bundle) as loading:
        whole = tts.synthesize(DIALOGUE, **options).samples
        assert_same_audio(joined(tts.stream(list(DIALOGUE), batch_size=3, **options)), whole)
        assert_same_audio(joined(asyncio.run(arriving())), whole)
        for audio in tts.synthesize_batch([DIALOGUE, DIALOGUE], **options):
            assert_same_audio(audio.samples, whole)
    assert loading.call_count == 1


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("nobody", "has no voice 'nobody'"),
        ({"temperature": 1}, "cannot honour temperature"),
        ({"speed": 9}, "speed must be"),
        ({"sample_rate": 8000}, "for the whole text"),
        ({"model": 3}, "a name or a path"),
        ({"model": "no-such-model"}, "no-such-model"),
        ({"quantize": "int4"}, "go with an engine or a model"),
    ],
)
def test_all_of_a_cast_is_checked_before_any_model_is_loaded(twin, cast, entry, cause):
    with (
        mock.patch.object(casts, "load_bundle") as loading,
        pytest.raises(InputError, match=f"the cast's 'unused': .*{cause}"),
    ):
        twin.stream(DIALOGUE, cast=cast | {"Unused": entry})
    loading.assert_not_called()


def test_a_narration_has_cues_and_words_without_markup_and_speaks_again_only_a_recast_role(twin, cast, tmp_path):
    def narrate(cast):
        def align(audio, words, language):
            return [(0, audio.duration)] * len(words)

        files = {"subtitles": tmp_path / "a.srt", "keep_segments": tmp_path / "kept"}
        return mlx_engines.narrate(twin, DIALOGUE, tmp_path / "a.wav", cast=cast, timings=True, aligner=align, **files)

    report = narrate(cast)
    assert [word.text for word in report.words] == ["Dusk.", "Row", "on.", "No.", "Oh."]
    assert [DIALOGUE[slice(*word.span)] for word in report.words] == [word.text for word in report.words]
    assert (tmp_path / "a.srt").read_text().splitlines()[2::4] == ["Dusk.", "Row on.", "No.", "Oh."]
    assert report.words[3].start - report.words[2].end >= 1
    assert report.duration - report.words[4].end >= 0.5
    assert (report.segments, narrate(cast).resumed, narrate(cast | {"ANN": "7"}).resumed) == (4, 4, 2)


def test_a_dialogue_is_resumed_as_far_as_its_cast_is_the_same(twin, cast, tmp_path):
    stop = mock.Mock(side_effect=[None, None, KeyboardInterrupt])
    (text := tmp_path / "scene.txt").write_text(DIALOGUE)
    recast = cast | {"Bob": cast["Bob"] | {"seed": 5}}
    with mock.patch.object(journal, "WORTH_KEEPING", 1), pytest.raises(KeyboardInterrupt):
        mlx_engines.narrate(twin, text, tmp_path / "a.wav", cast=cast, seed=1, progress=stop)
    assert mlx_engines.narrate(twin, text, tmp_path / "a.wav", cast=recast, resume=True).resumed == 2
    whole = twin.synthesize(DIALOGUE, cast=recast, seed=1).samples
    assert_same_audio(mlx_engines.read_audio(tmp_path / "a.wav").samples, np.clip(whole, -1, 1))


def test_the_command_line_takes_a_cast_and_an_ssml_file(twin, twin_bundle, tmp_path):
    (tmp_path / "cast.txt").write_text("Ann = bo\r\n", encoding="utf-16")
    text = '<?xml version="1.0"?>\n<speak>\n  <s>Oh.</s>\n\n  <voice name="ANN">Row on.</voice>\n</speak>\n'
    (tmp_path / "a.ssml").write_text(text, encoding="utf-8-sig")
    flags = ["--model", twin_bundle, "--seed", 1, "--cast", tmp_path / "cast.txt", "-o", tmp_path / "a.wav"]
    assert speech("speak", "-f", tmp_path / "a.ssml", *flags).status == 0
    expected = twin.synthesize("Oh. [voice:bo] Row on.", seed=1).samples
    assert_same_audio(mlx_engines.read_audio(tmp_path / "a.wav").samples, expected)


CAST = {"ann": {"voice": "bo"}, "no": {"model": "kokoro", "voice_sample": "clips/é.wav", "top_k": "5"}}
CAST_FILES = {
    "cast.toml": '"Ann" = "bo"\n[NO]\nmodel = "kokoro"\nvoice_sample = "clips/é.wav"\n[NO.options]\ntop_k = "5"',
    "cast.yaml": "ANN: bo\nNO:\n  model: kokoro\n  voice-sample: clips/é.wav\n  top_k: 5",
    "cast": json.dumps(CAST, ensure_ascii=False),
    "cast.txt": "# Who\n- **ANN**: “bo”  # first\n\n[ No ]\n  Model = kokoro\n    Voice sample: clips/é.wav\ntop-k=5",
}


@pytest.mark.parametrize("name", CAST_FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_a_cast_file_is_read_as_people_save_it(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(CAST_FILES[name], encoding=encoding, newline=newline)
    assert read_cast(tmp_path / name) == CAST | {"no": CAST["no"] | {"voice_sample": str(tmp_path / "clips/é.wav")}}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.txt", "", "from 1 to 500 names"),
        ("c.txt", "ANN = bo\nBOB", "line 2 is 'BOB'"),
        ("c.txt", "ANN = bo\nANN = 7", "line 2 gives 'ANN' again"),
        ("c.txt", "ANN = bo\n[Ann]", "'ann' is given twice"),
        ("c.txt", "ANN =", "needs a voice"),
        ("c.yaml", "A: bo\nA: 7", "'A' is given twice"),
        ("c.yaml", "A: [bo", "line 1"),
        ("c.toml", "ANN = bo", "line 1"),
        ("c.json", '{"A": "bo", "A": "7"}', "'A' is given twice"),
        ("c.json", '{"A<B": "bo"}', "cannot be a name"),
        ("c.json", "[" * 100_000, "recursion"),
    ],
    ids=range(11),
)
def test_a_bad_cast_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"cannot read the cast .*{name}: .*{cause}"):
        read_cast(tmp_path / name)
