"""The few words that the front end says for itself, in every language that it has them for."""

from typing import NamedTuple


class Phrases(NamedTuple):
    code_block: str
    yes: str
    no: str
    minus: str


_PHRASES = {
    "ar": "مقطع برمجي.|نعم|لا|سالب",
    "bg": "Блок с код.|да|не|минус",
    "bn": "কোড ব্লক।|হ্যাঁ|না|মাইনাস",
    "ca": "Bloc de codi.|sí|no|menys",
    "cs": "Blok kódu.|ano|ne|mínus",
    "cy": "Bloc cod.|ie|na|minws",
    "da": "Kodeblok.|ja|nej|minus",
    "de": "Codeblock.|ja|nein|minus",
    "el": "Τμήμα κώδικα.|ναι|όχι|μείον",
    "en": "Code block.|yes|no|minus",
    "es": "Bloque de código.|sí|no|menos",
    "et": "Koodiplokk.|jah|ei|miinus",
    "eu": "Kode blokea.|bai|ez|minus",
    "fa": "بلوک کد.|بله|خیر|منفی",
    "fi": "Koodilohko.|kyllä|ei|miinus",
    "fr": "Bloc de code.|oui|non|moins",
    "he": "קטע קוד.|כן|לא|מינוס",
    "hi": "कोड ब्लॉक।|हाँ|नहीं|माइनस",
    "hr": "Blok koda.|da|ne|minus",
    "hu": "Kódblokk.|igen|nem|mínusz",
    "hy": "Կոդի հատված։|այո|ոչ|մինուս",
    "id": "Blok kode.|ya|tidak|minus",
    "is": "Kóðablokk.|já|nei|mínus",
    "it": "Blocco di codice.|sì|no|meno",
    "ja": "コードブロック。|はい|いいえ|マイナス",
    "ka": "კოდის ბლოკი.|დიახ|არა|მინუს",
    "kk": "Код блогы.|иә|жоқ|минус",
    "ko": "코드 블록.|예|아니요|마이너스",
    "lb": "Codeblock.|jo|nee|minus",
    "lt": "Kodo blokas.|taip|ne|minus",
    "lv": "Koda bloks.|jā|nē|mīnus",
    "ml": "കോഡ് ബ്ലോക്ക്.|അതെ|ഇല്ല|മൈനസ്",
    "ms": "Blok kod.|ya|tidak|negatif",
    "nb": "Kodeblokk.|ja|nei|minus",
    "ne": "कोड ब्लक।|हो|होइन|माइनस",
    "nl": "Codeblok.|ja|nee|min",
    "pl": "Blok kodu.|tak|nie|minus",
    "pt": "Bloco de código.|sim|não|menos",
    "ro": "Bloc de cod.|da|nu|minus",
    "ru": "Блок кода.|да|нет|минус",
    "sk": "Blok kódu.|áno|nie|mínus",
    "sl": "Blok kode.|da|ne|minus",
    "sq": "Bllok kodi.|po|jo|minus",
    "sr": "Blok koda.|da|ne|minus",
    "sv": "Kodblock.|ja|nej|minus",
    "sw": "Sehemu ya msimbo.|ndiyo|hapana|hasi",
    "te": "కోడ్ బ్లాక్.|అవును|కాదు|మైనస్",
    "th": "บล็อกโค้ด|ใช่|ไม่|ลบ",
    "tr": "Kod bloğu.|evet|hayır|eksi",
    "uk": "Блок коду.|так|ні|мінус",
    "ur": "کوڈ بلاک۔|ہاں|نہیں|منفی",
    "vi": "Đoạn mã.|có|không|âm",
    "zh": "代码块。|是|否|负",
}
_ALIASES = {"cmn": "zh", "yue": "zh", "no": "nb", "nn": "nb", "bs": "hr"}


def phrases(language: str) -> Phrases:
    """For a bare language code. One that is not listed gets the English words."""
    return Phrases(*_PHRASES.get(_ALIASES.get(language, language), _PHRASES["en"]).split("|"))
