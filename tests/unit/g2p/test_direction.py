"""Tags, SSML and names in a text, as far as the front end."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines import InputError, SpeechWarning, normalize_text
from mlx_engines.g2p.models.kokoro.by_espeak import from_ipa
from mlx_engines.g2p.text.direction.cues import Style
from mlx_engines.g2p.text.direction.ipa import plain_ipa
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.types import Block, Break, Delivery, Flush, Phonemes
from mlx_engines.loading import registry


class Voices:
    def __init__(self, names=(), tags=None):
        self.names, self.tags, self.warnings = names, tags, []

    def style(self, delivery):
        if delivery.voice not in (None, "a", "b", "Old Tom", *self.names):
            raise InputError("no such voice")
        return Style(delivery.language or "en", 300, tags=self.tags)

    def warn(self, message):
        self.warnings.append(message)


def segments(text, cast=None, **options):
    cast = cast or Voices()
    front_end = FrontEnd("en", max_chars=300, tags=cast.tags, cast=cast, **options)
    return list(front_end.read([text] if isinstance(text, str) else text))


def script(text, cast=None, **options):
    """Each segment's source, after any pause, voice and rate that it has."""
    found = []
    for own in segments(text, cast, **options):
        found += [own.pause] if own.pause is not None else []
        marks = [own.delivery.voice, own.delivery.rate != 1 and f"x{own.delivery.rate:g}", own.source]
        found += ["|".join(filter(None, marks))] if own.parts else []
    return found


DIRECTED = {
    "Wait [pause:2s] now. Go.[pause:500ms]Stop.": ["Wait", 2, "now.", "Go.", 0.5, "Stop."],
    "[Pause: 1,5 s][PAUSE:1] Go [pause：.5 seconds]": [2.5, "Go", 0.5],
    "Who[pause:1s]? You.": ["Who?", 1, "You."],
    "**[pause:1s]** So *very [pause:1s] slow*.": [1, "So very", 1, "slow."],
    "One. [voice:a]Two.\n\n- Three [voice: Old Tom] four. [voice:default] Five.": (
        ["One.", "a|Two.", "a|Three", "Old Tom|four.", "Five."]
    ),
    'Go <break time="250ms"/> on<break time=1s></break> now <break/> then': ["Go", 0.25, "on", 1, "now", 0.4, "then"],
    '<break time="2s" strength="weak"/>Go <break strength="none"/>on. <break strength="none"/>Do.': (
        [2, "Go on.", 0, "Do."]
    ),
    "<voice name='a'>One <voice name=“x b”>two</voice>, three.</voice> Four.": ["a|One", "b|two,", "a|three.", "Four."],
    '<prosody rate="50%">A <prosody rate="200%">B</prosody> <prosody rate="+50%">C</prosody></prosody> D': (
        ["x0.5|A", "x2|B", "x0.75|C", "D"]
    ),
    '<prosody rate="fast">A [voice:a] B</prosody> C': ["x1.25|A", "a|x1.25|B", "a|C"],
    "<speak><p><s>One</s><s>Two</s></p>\n\n# 3\n\nand *4*</speak>\n**Five**": ["One", "Two", "# 3 and *4*", "Five"],
    '<?xml version="1.0"?>\r\n<!-- a -->\r\n\r\n<speak version="1.1"\r\n  xml:lang="en-US"\r\n>Hi.</speak>': ["Hi."],
    "<speak>A &lt;break/&gt; &#66; R&D <!-- <s> -- > --->c<![CDATA[ <s>]]]></speak>": ["A <break/> B R&D c <s>]"],
    '<speak><metadata><s>No</s></metadata><audio src="a.wav"><desc>No</desc>Yes</audio><mark name="m"/>.': ["Yes."],
    '<speak><voice name="a"><p>One</speak>\n<speak>Two</speak>': ["a|One", "Two"],
    "<think>[voice:x] <speak></think>\n<speak><s>Hi</s></speak>": ["Hi"],
}


@pytest.mark.parametrize("text", DIRECTED)
def test_direction_is_followed_and_not_spoken(text):
    assert script(text) == DIRECTED[text]
    assert segments(list(text)) == segments(text)


LOOKALIKES = [
    'Write `<break time="1s"/>` or ``[pause:2s]``, or \\[voice:x].',
    '```xml\n<speak>\n<break time="1s"/> [pause:9999s]\n</speak>\n```\nDone.',
    "The <speak> element holds <voice> and <break>, up to </voice>. Then <speak to me>.",
    "H<sub>2</sub>O is <s>not</s> wet.<p>Yes</p> a < b, [pause], [voice], [pause:2s",
    '<?xml version="1.0"?>\n\n<note>Hi</note>',
    "ANN: Hello.\n[Ann]: Hello.",
    [Block("paragraph", '<speak>[pause:2s] [voice:x] <break time="1s"/>'), "Done."],
]


@pytest.mark.parametrize("text", LOOKALIKES, ids=range(len(LOOKALIKES)))
@pytest.mark.parametrize("normalize", [True, False])
def test_what_only_looks_like_direction_is_read_as_without_it(text, normalize):
    plain = FrontEnd("en", max_chars=300, normalize=normalize).read([text] if isinstance(text, str) else text)
    assert segments(text, normalize=normalize) == list(plain)


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("fish", "<|speaker:1|>So [pause] be it. [pause: long] [voice: low, husky] Yes [short pause]."),
        ("cosyvoice", "It is [breath] <strong>out</strong>. [laughter] Yes."),
        ("omnivoice", "[laughter] The [B EY1 S] is low."),
        ("voxcpm", "[laughing] Say {HH AH0 L OW1}."),
        ("indextts", "A <minute|M IH1 . N AH0 T> more."),
        ("chatterbox", "Well [laugh] no. [sigh] Yes."),
    ],
)
def test_an_engines_own_tags_reach_it_beside_direction(engine, text):
    tags = registry.SPECS[engine].tags
    plain = [own.parts for own in FrontEnd("en", max_chars=300, tags=tags).read([text])]
    directed = segments(f"[voice:a]{text} [pause:2s]", Voices(tags=tags))
    assert [own.parts for own in directed] == [*plain, ()]
    assert (directed[0].delivery, directed[-1].pause) == (Delivery("a"), 2)


@pytest.mark.parametrize("mode", [{"normalize": False}, {"prephonemized": True}])
def test_direction_holds_in_every_mode(mode):
    text = 'ANN: ab [pause:1s] cd\n<speak><voice name="a">e <phoneme ph="ɡ">f</phoneme></voice></speak>'
    assert script(text, Voices(["ann"]), **mode) == ["ann|ab", 1, "ann|cd", "a|e f"]
    assert segments(text, Voices(["ann"]), **mode)[-1].words[-1].parts == (Phonemes("ɡ"),)


@pytest.mark.parametrize(
    ("element", "said"),
    [
        ('<sub alias="World Wide Web 3">W.W. W!</sub>', "World Wide Web three"),
        ('<sub alias="R &amp; D"/>', "R and D"),
        ('<phoneme alphabet="ipa" ph="tə.ˈmɑ: təʊ">tomato</phoneme>', "/təmˈɑːtəʊ/"),
        *(
            (f'<say-as interpret-as="{kind}" format="{format}">{text}</say-as>', said)
            for kind, format, text, said in [
                ("characters", "", "who4", "W H O four"),
                ("digits", "", "1,984", "one nine eight four"),
                ("cardinal", "", "1984", "one thousand nine hundred eighty-four"),
                ("cardinal", "", "-2.5", "minus two point five"),
                ("ordinal", "", "XXI", "twenty-first"),
                ("date", "dmy", "01/02/2024", "February first, twenty twenty-four"),
                ("date", "mdy", "01/02/2024", "January second, twenty twenty-four"),
                ("date", "yyyymmdd", "19600910", "September tenth, nineteen sixty"),
                ("date", "my", "3/1984", "March nineteen eighty-four"),
                ("time", "hms12", "230pm", "two thirty PM"),
                ("time", "hms24", "14.05", "fourteen oh five"),
                ("telephone", "", "+1 (555) 0100", "plus one, five five five, zero one zero zero"),
            ]
        ),
    ],
)
def test_a_reading_is_one_word_of_its_sentence(element, said):
    assert normalize_text(f"It is {element}, then. Go.") == [f"It is {said}, then.", "Go."]


def test_ipa_becomes_kokoros_own_symbols():
    assert from_ipa(plain_ipa("təˈmeɪtoʊ", "tomato", "en-US"), "en-US") == "təmˈAtO"
    assert from_ipa(plain_ipa("təˈmɑːtəʊ", "tomato", "en-GB"), "en-GB") == "təmˈɑːtQ"
    assert from_ipa("ma", "zh") is None


@pytest.mark.parametrize(("language", "third"), [("de", "dritte"), ("es", "tercero"), ("zh", "第三"), ("ko", "셋째")])
def test_a_document_has_its_own_language(language, third):
    text = f'<speak xml:lang="{language}"><say-as interpret-as="ordinal">3</say-as></speak>\n3'
    assert normalize_text(text) == [third, "three"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<say-as interpret-as="date" format="mdy">13/13</say-as>', "cannot say '13/13' as 'date'"),
        ('<say-as interpret-as="rhyme">13/13</say-as>', "as 'rhyme'"),
        ('<phoneme alphabet="x-sampa" ph="t@">13/13</phoneme>', "any alphabet but IPA"),
        ('<prosody pitch="low">13/13</prosody>', "pitch in <prosody>"),
        ("<speak><emphasis>13</emphasis>/<emphasis>13</emphasis></speak>", "<emphasis> has no effect"),
    ],
)
def test_what_cannot_be_followed_is_read_plainly_with_one_warning(text, cause):
    with pytest.warns(SpeechWarning, match=cause) as caught:
        assert normalize_text(text) == normalize_text("13/13")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[pause:61s]", "at most 60 s"),
        (f"[pause:{'9' * 150}]", "at most 60 s"),
        ("[pause:-1s]", "such as 2s"),
        ("[pause:nan]", "such as 2s"),
        ("[voice:x]", r"'\[voice:x\]': no such voice"),
        ('<voice name="x y">', "no such voice"),
        ('<break strength="huge"/>', "x-strong"),
        ('<prosody rate="quick">', "a percentage"),
        ('<phoneme alphabet="ipa">a</phoneme>', "needs the attribute ph"),
        ('<sub alias="a">b', "never ended"),
        ('<sub alias="a">' + "b " * 300, "500 characters"),
        ('<speak><break time="2s/> on</speak>', "check its quotes"),
        ("<speak>a <break", "ends within the tag"),
        ("<speak>a <!-- b", "before its -->"),
        ("<speak>" + "<s>" * 100, "over 100 elements"),
    ],
)
def test_bad_direction_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        segments(text)


@pytest.mark.parametrize(
    "label",
    [
        *("DR. ZOË: ", "dr.  zoe\u0308 : ", "Dr. Zoë：", "**Dr. Zoë:** ", "**DR. ZOË**: ", "_Dr. Zoë_: "),
        *("[Dr. Zoë]: ", "- Dr. Zoë: ", "> Dr. Zoë (softly): ", "**Dr. Zoë** *(aside)*: ", "\tDr. Zoë:\n\n"),
    ],
)
def test_a_name_opens_a_line_however_it_is_typed(label):
    text = f"Ann: Ask Dr. Zoë: now\r\n{label}No,\nAnnie.\n\nNever."
    said = ["ann|Ask Dr. Zoë: now", "dr. zoë|No, Annie.", "dr. zoë|Never."]
    assert script(text, Voices(["ann", "dr. zoë"])) == script(list(text), Voices(["ann", "dr. zoë"])) == said


def test_a_narrator_speaks_what_no_name_opens_and_a_stranger_is_reported():
    cast = Voices(["narrator", "ann"])
    text = ["One.\nANN: Two.\nBOB: Three.\nNote: four.\n[voice:default]Five.", Block("paragraph", "Ann: Six.")]
    said = ["narrator|One.", "ann|Two.", "ann|BOB: Three.", "ann|Note: four.", "narrator|Five.", "ann|Six."]
    assert script(text, cast) == said
    assert [message[:5] for message in cast.warnings] == ["'BOB'"]


def test_words_keep_their_places_and_hold_no_markup():
    text = 'ANN: Ask [pause:1s]the <sub alias="web people"> W3C </sub> now.\n<speak><s>R&amp;D</s></speak>'
    words = [word for own in segments(text, Voices(["ann"])) for word in own.words]
    assert [word.source for word in words] == ["Ask", "the", "W3C", "now.", "R&D"]
    assert [text[slice(*word.span)] for word in words] == ["Ask", "the", "W3C", "now.", "R&amp;D"]


def test_a_flush_speaks_what_has_come_and_ends_nothing():
    twice = segments(["Mind the gap.", Flush(), Flush(), " Stand clear."])
    assert (twice, twice[1].break_before) == (segments("Mind the gap. Stand clear."), Break.SENTENCE)
    assert script(["<think>a", Flush(), " b</think> Hi."]) == ["Hi."]
    assert script(["<speak>One <voice na", Flush(), 'me="a">two', Flush(), "<s>three</s>"]) == [
        "One",
        "a|two",
        "a|three",
    ]
    assert [own.source for own in FrontEnd("en", max_chars=99, cast=Voices()).read(["12", Flush(), "3"])] == ["12", "3"]


PIECES = [
    *(
        "Go on",
        "Dr.",
        ". ",
        ", ",
        " ",
        "\n",
        "\n\n",
        "**",
        "`",
        "```\n",
        "3",
        "é",
        "你好。",
        "<",
        "[",
        "]",
        ">",
        "&amp;",
    ),
    *("[pause:1s]", "[voice:a]", "ANN: ", "**Ann**", ":", "<speak>", "</speak>", "<s>", "</s>", "<p>", "<!--", "-->"),
    *('<voice name="b">', "</voice>", '<sub alias="x 1">', "</sub>", '<prosody rate="slow">', "</prosody>", "<break/>"),
    *('<say-as interpret-as="date">', "</say-as>", '<phoneme ph="a"/>', "<![CDATA[", "]]>", "$", "~~", "<think>"),
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.integers(1, 7))
def test_any_split_gives_the_same_segments_in_order(text, size):
    def outcome(fragments):
        try:
            return segments(fragments, Voices(["ann"]))
        except InputError as error:
            return str(error)

    whole = outcome(text)
    assert outcome([text[start : start + size] for start in range(0, len(text), size)]) == whole
    edges = [] if isinstance(whole, str) else [edge for own in whole for word in own.words for edge in word.span]
    assert edges == sorted(edges)
