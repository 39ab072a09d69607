"""The text side of a Magpie twin: tokenizer config in the released form, and the dictionaries that it names.

The small dictionaries are made up. Each ends in a filler entry that brings its symbol table to the released size;
for English, Spanish, German and Mandarin the table is the released one, symbol for symbol.
"""

import hashlib
import re
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase

_TOKENIZERS = "nemo.collections.common.tokenizers.text_to_speech.tts_tokenizers."
_G2PS = "nemo.collections.tts.g2p.models."
_ENGLISH_DICTIONARY = "ipa_cmudict-0.7b_nv23.01.txt"


def _entries(pairs, separator="\t"):
    return "".join(pair.replace("=", separator) + "\n" for pair in pairs.split())


def _pinyin():
    """Every initial with every final, which is more syllables than Mandarin has."""
    initials = """b=p p=pʰ m=m f=f d=t t=tʰ n=n l=l g=k k=kʰ h=x j=tɕ q=tɕʰ x=ɕ zh=ʈʂ ch=ʈʂʰ sh=ʂ r=ʐ z=ts c=tsʰ s=s
        y=j w=w ="""
    finals = """a=a ai=ai an=a,n ang=a,ŋ ao=au e=ɤ ei=ei en=ə,n eng=ə,ŋ er=ɚ i=i ia=j,a ian=j,ɛ,n iang=j,a,ŋ iao=j,au
        ie=j,e in=i,n ing=i,ŋ iong=j,ʊ,ŋ iu=j,ou o=o ong=ʊ,ŋ ou=ou u=u ua=w,a uai=w,ai uan=w,a,n uang=w,a,ŋ ue=ɥ,e
        ui=w,ei un=w,ə,n uo=w,o v=y ve=ɥ,e"""
    lines = [";;; made up\n"]
    for initial, onset in (pair.split("=") for pair in initials.split()):
        for final, rhyme in (pair.split("=") for pair in finals.split()):
            lines.append(f"{(initial + final).upper()}\t{' '.join([*onset.split(), *rhyme.split(',')])}\n")
    return "".join(lines)


_SMALL = {
    _ENGLISH_DICTIONARY: ";;; made up\n"
    + _entries(
        f"""!BANG=ˈbæŋ 'TIS=ˈtɪz A=ˈeɪ A(1)=ˈʌ AIRPORT=ˈɛɹˌpɔɹt AND=ənd AND(1)=ˈænd ARE=ˈɑɹ AT=ˈæt BASS=ˈbæs
        BASS(1)=ˈbeɪs BOAT=ˈboʊt BOOK=ˈbʊk BUS=ˈbʌs CAFE=kəˈfeɪ CAT=ˈkæt CLOSE=ˈkloʊs DO=ˈdu DOG=ˈdɔɡ DON'T=ˈdoʊnt
        DOOR=ˈdɔɹ FIVE=ˈfaɪv FOR=ˈfɔɹ FOUR=ˈfɔɹ GATE=ˈɡeɪt HELLO=həˈloʊ HELLO(1)=hɛˈloʊ I=ˈaɪ IN=ɪn IS=ˈɪz IT=ˈɪt
        IT'S=ˈɪts JAMES=ˈdʒeɪmz KETTLE=ˈkɛtəl KNOW=ˈnoʊ KNOWN=ˈnoʊn LIVE=ˈlaɪv MILL=ˈmɪl MOTHER=ˈmʌðɚ NO=ˈnoʊ
        O'CLOCK=əˈklɑk OF=ˈʌv ON=ˈɑn ONE=ˈwʌn READ=ˈɹɛd READ(1)=ˈɹid RIVER=ˈɹɪvɚ SAID=ˈsɛd SEE=ˈsi SHE=ˈʃi
        SPEECH=ˈspitʃ TEST=ˈtɛst THE=ðə THE(1)=ˈði THIS=ˈðɪs THREE=ˈθɹi TO=ˈtu TRAIN=ˈtɹeɪn TWO=ˈtu WAS=ˈwɑz WE=ˈwi
        WE'LL=ˈwil WELL=ˈwɛl WELL-KNOWN=ˈwɛlˈnoʊn WHAT=ˈwʌt WORLD=ˈwɝld YES=ˈjɛs YOU=ˈju
        {ascii_uppercase}0123456789ÀÉ=abdefhijklmnopstuvwzæðŋɑɔəɚɛɝɡɪɹʃʊʌʒˈˌθ""",
        separator="  ",
    ),
    "heteronyms-052722": "bass\nclose\nlive\nread\nwind\n",
    "es_ES_nv230301.dict": _entries(
        f"""A=a AGUA=ˈaɣwa AÑO=ˈaɲo CALLE=kˈaʎe CASA=kˈasa CON=kon DE=de DOS=dˈos DÍA=dˈia DÓNDE=dˈonde EL=el EN=en
        ES=ˈes ESTÁ=estˈa GRACIAS=ɡɾˈaθjas HOLA=ˈola LA=la LAS=las LOS=los MAÑANA=maɲˈana MUCHO=mˈut͡ʃo MUNDO=mˈundo
        NIÑO=nˈiɲo NO=nˈo PERRO=pˈero POR=poɾ QUE=ke QUÉ=kˈe SE=se SÍ=sˈi TREN=tɾˈen UN=un UNA=ˈuna Y=i Y(1)=ʝ
        {ascii_uppercase}ÁÇÉÍÎÑÓÖÚÜÝ=abdefhijklmnoprstuwxðŋɛɟɡɣɪɲɾʃʊʎʒʝˈˌː̯͡βθ"""
    ),
    "de_nv230119.dict": _entries(
        f"""Hallo=hˈaloː Welt=vˈɛlt Straße=ʃtɾˈɑːsə Bäume=bˈɔømə Haus=hˈaʊs Zug=tsˈuːk Weg=vˈeːk weg=vˈɛk das=das
        der=dɛɾ die=diː ein=aɪn Essen=ˈɛsən essen=ˈɛsn ich=ɪç im=ɪm in=ɪn ist=ɪst mit=mɪt modern=modˈɛɾn nicht=nˈɪçt
        Sie=zˈiː sie=ziː und=ʊnt und(1)=ʊn über=ˈyːbɜ USA=uːɛsˈɑː wir=viːɾ zwei=tsvˈaɪ E-Mail=ˈiːmeːl
        {ascii_letters}ÄÅÖÜßàáäåçèéêëíóöøü=1abdefhijklmnoprstuvwxyzçðøŋœɐɑɒɔəɛɜɡɪɹɾʃʊʌʒˈˌː̃θ"""
    ),
    "de_nv230119.heteronym": "modern\nAugust\numfahren\n",
    "ipa_dict_nv23.05.txt": _pinyin(),
    "pt_br_prondict-v1.0.dict": _entries(
        f"""a=a água=ˈaɡwɐ bom=bˈõ de=dʒɪ dia=dʒˈiɐ é=ˈɛ grande=ɡɾˈɐ̃ndʒɪ mundo=mˈũndʊ não=nˈɐ̃ʊ̃ o=ʊ olá=olˈa que=kɪ
        são=sˈɐ̃ʊ̃ você=vosˈe
        {ascii_lowercase}àáâãçéêíóôõúüèñö=abdefhijklmnoprstuvwxyzãõũẽĩæðŋɐɑɔəɛɡɪɲɹɾʁʃʊʎʒˈˌ̃θ"""
    ),
    "hindi_phoneme_merged_phoneme_dict.dict": _entries(
        f"""नमस्ते=nəmˈʌsteː दुनिया=dˈʊnɪjaː आज=ˈaːɟ और=ˈɔːɾ का=kaː की=kiː के=keː घर=ɡʰˈʌɾ नहीं=nəhˈĩ पानी=pˈaːniː
        बाज़ार=baːzˈaːɾ भारत=bʰˈaːɾət में=mẽː मैं=mˈɛ̃ है=hɛː हैं=hɛ̃ HELLO=həˈloʊ TRAIN=ˈtɹeɪn
        {ascii_uppercase}{"".join(map(chr, [*range(0x905, 0x93A), *range(0x901, 0x904), *range(0x93C, 0x94E)]))}="""
        + "".join(map(chr, range(0x966, 0x970)))
        + f"{ascii_lowercase}ãõũẽĩæðŋɐɑɒɔəɚɛɜɝɖɟɡɣɪɭɲɳɹɽɾʂʃʈʊʋʌʒʔʰʲˈˌː̃θχ"
    ),
}


def _swap_readings_of_a(dictionary):
    """v2607 reads the word "a" as the article where v2602 reads it as the letter."""
    return re.sub(rb"(?m)^A  (.*)\nA\(1\)  (.*)$", rb"A  \2\nA(1)  \1", dictionary)


def text_config(release: str, data: Path | None) -> tuple[dict, dict[str, bytes]]:
    """The text keys of model_config.yaml, and archive members by name. The order of `text_tokenizers` sets the ids."""
    newer = {"v2602": False, "v2607": True}[release]
    members = {}

    def member(name):
        real = data and data / "magpie" / "dicts" / name
        content = real.read_bytes() if real and real.exists() else _SMALL[name].encode()
        stored = f"{hashlib.sha256(name.encode()).hexdigest()[:32]}_{name}"
        members[stored] = _swap_readings_of_a(content) if newer and name == _ENGLISH_DICTIONARY else content
        return f"nemo:{stored}"

    def tokenizer(name, **options):
        return {"_target_": _TOKENIZERS + name, "punct": True, "apostrophe": True, "pad_with_space": True, **options}

    def ipa(dictionary, locale=None, **options):
        located = {"locale": locale} if locale else {}
        g2p = {
            "_target_": _G2PS + "i18n_ipa.IpaG2p",
            **located,
            "phoneme_dict": member(dictionary),
            "phoneme_probability": 0.8,
            "ignore_ambiguous_words": False,
            "use_chars": True,
            "use_stresses": True,
            **options,
        }
        return tokenizer("IPATokenizer", **located, g2p=g2p)

    def byt5():
        return {"_target_": "AutoTokenizer", "pretrained_model": "google/byt5-small"}

    english = ipa(_ENGLISH_DICTIONARY, heteronyms=member("heteronyms-052722")) | {"pad_with_space": False}
    mandarin = {
        "_target_": _G2PS + "zh_cn_pinyin.ChineseG2p",
        "phoneme_dict": member("ipa_dict_nv23.05.txt"),
        "word_segmenter": "jieba",
        "phoneme_prefix": "",
        "phoneme_case": "lower",
        "tone_prefix": "#",
        "ascii_letter_prefix": "",
        "ascii_letter_case": "upper",
    }
    japanese = {
        "_target_": _G2PS + "ja_jp_ipa.JapaneseKatakanaAccentG2p",
        "ascii_letter_prefix": "",
        "ascii_letter_case": "lower" if newer else "upper",
    }
    german = {"heteronyms": member("de_nv230119.heteronym"), "grapheme_case": "mixed", "grapheme_prefix": "#"}
    shared = {
        "spanish_phoneme": ipa("es_ES_nv230301.dict", "es-ES"),
        "german_phoneme": ipa("de_nv230119.dict", "de-DE", **german),
        "mandarin_phoneme": tokenizer("ChinesePhonemesTokenizer", g2p=mandarin),
        "japanese_phoneme": tokenizer("JapanesePhonemeTokenizer", apostrophe=False, g2p=japanese),
    }
    config = {
        "nemo_version": "2.8.0rc0" if newer else "2.6.0rc0",
        "use_text_conditioning_encoder": True,
        "text_conditioning_tokenizer_name": "text_ce_tokenizer",
    }
    if not newer:
        config["text_tokenizers"] = {
            "english_phoneme": english,
            **shared,
            "french_chartokenizer": byt5(),
            "hindi_chartokenizer": tokenizer("HindiCharsTokenizer"),
            "italian_phoneme": byt5(),
            "vietnamese_phoneme": byt5(),
            "text_ce_tokenizer": byt5(),
        }
        return config, members

    portuguese = ipa("pt_br_prondict-v1.0.dict", "pt-BR", grapheme_case="upper", grapheme_prefix="#")
    dialects = ("AE", "SA", "MSA")
    config["legacy_text_conditioning"] = False
    config["text_tokenizers"] = {
        "english_phoneme": english,
        "text_ce_tokenizer": byt5(),
        **shared,
        "portuguese_Brazilian_phoneme": portuguese | {"locale_specific_punct": False},
        "hindi_phoneme": ipa("hindi_phoneme_merged_phoneme_dict.dict", "hi-IN", grapheme_case="upper"),
        **{f"arabic_{name}_chartokenizer": tokenizer("ArabicCharsTokenizer", charset_version=1) for name in dialects},
        **{f"{name}_chartokenizer": byt5() for name in ("french", "italian", "vietnamese", "korean")},
    }
    config["language_to_tokenizer_mapping"] = {
        "en": ["english_phoneme"],
        "de": ["german_phoneme"],
        "es": ["spanish_phoneme"],
        "fr": ["french_chartokenizer"],
        "it": ["italian_chartokenizer"],
        "vi": ["vietnamese_chartokenizer"],
        "zh": ["mandarin_phoneme"],
        "hi": ["hindi_phoneme"],
        "ja": ["japanese_phoneme"],
        "pt-BR": ["portuguese_Brazilian_phoneme"],
        "ko": ["korean_chartokenizer"],
        **{f"ar-{name}": [f"arabic_{name}_chartokenizer"] for name in dialects},
    }
    return config, members
