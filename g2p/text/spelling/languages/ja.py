"""Japanese: kanji numerals with the counter left in place. The reader chooses 三十日's sound, as it does for digits."""

from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import START
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule
from mlx_engines.g2p.text.spelling.speller import Speller

_LOCALE = Locale(
    words="point=点; dot=ドット; minus −=マイナス; to →=から; ratio=対; and &=アンド; slash=スラッシュ; +=プラス;"
    "==イコール; × *=かける; ÷=割る; <=小なり; >=大なり; <= ≤ ≦=小なりイコール; >= ≥ ≧=大なりイコール;"
    "!= ≠=ノットイコール; ±=プラスマイナス; about ≈ ≒=約; @=アット; №=ナンバー; 〒=郵便番号; mixed=と; power=の{}乗;"
    "^=の累乗; √=ルート; ∛=三乗根; π=パイ; ∞=無限大; ∑=シグマ; ∫=インテグラル; dash=ハイフン;"
    "underscore=アンダーバー; colon=コロン",
    units="%=パーセント; ° °C ºC=度; °F=華氏{}度; km=キロメートル; m=メートル; cm=センチメートル; mm=ミリメートル;"
    "ha=ヘクタール; kg=キログラム; g=グラム; mg=ミリグラム; t=トン; l L=リットル; ml mL=ミリリットル; h=時間; min=分;"
    "s=秒; km/h=時速{}キロメートル; m/s=秒速{}メートル; KB=キロバイト; MB=メガバイト; GB=ギガバイト; TB=テラバイト;"
    "W=ワット; Wh=ワット時; V v=ボルト; A=アンペア; Ah=アンペアアワー; Hz=ヘルツ; Pa=パスカル; hPa=ヘクトパスカル;"
    "cal=カロリー; dB=デシベル; ²=平方{}; ³=立方{}",
    prefixes="キロ メガ ギガ テラ ミリ マイクロ ナノ",
    currencies="¥ JPY=円; $ US$ USD=ドル; € EUR=ユーロ; £ GBP=ポンド; ₩ KRW=ウォン; CNY=元; ₽=ルーブル; ₺=リラ;"
    "₹=ルピー; ₫=ドン; ฿=バーツ; ₱=ペソ; ₿=ビットコイン; CHF=スイスフラン",
    date="{month}月{day}日|{year}年{month}月{day}日",
    time="{h}時|{h}時{m}分|{h}時{m}分{seconds}",
    fraction="{1}分の{0}",
    rating="{1}点中{0}",
    scales="万=万; 億=億; 兆=兆",
    per="{}毎{}",
    space="",
    cues=Cues(
        dialling="電話(?:番号)?|TEL|FAX|内線|ダイヤル",
        codes="暗証番号|コード|パスワード|郵便番号|〒|PIN|下.桁",
        references="番号|ID",
        fillers="は|が|番号",
        after_code=r"(?:11[089]|171|911)(?:番|に(?:電話|通報|連絡)|へ|通報)",
        counted=r"[人円個本枚台件回名年月日時分秒歳点万億兆冊匹倍]|番目",
        phone=r"(?!)",
        ratio=r"比率|縮尺",
        duration="タイム|記録|再生時間|所要|長さ",
        clock="午前|午後|時刻は?",
        rating="評価|点|星|スコア",
        numbered="第",
    ),
)
_DAYS = "[月火水木金土日]"
_ERAS = {"R": "令和", "H": "平成", "S": "昭和"}


class Japanese(Speller):
    locale = _LOCALE
    month_first = True
    pads_clock = False
    digit_zero = "ゼロ"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"(?<=[日\ufffc] ?)[(（](?<a>{_DAYS})(?:[〜~](?<b>{_DAYS})|・?(?<holiday>祝))?[)）]",
                self._weekday,
                "[(（]",
            ),
            Rule(rf"(?<![\p{{Han}}])(?<a>{_DAYS})[〜~](?<b>{_DAYS})(?!曜)", self._weekday, "[〜~]"),
            Rule(r"(?<=[\d\p{Han}\ufffc])[〜~](?=\p{Han}{0,3}[\d\ufffc]|.曜)", "から", "[〜~]"),
            Rule(rf"{START}(?<era>[RHS])\.?(?=\d\d?年)", lambda m: _ERAS[m["era"]], DIGIT, "[RHS]"),
            Rule(r"[▲△](?=\d)", self.words["minus"], "[▲△]"),
            Rule(rf"{START}No\.(?= ?\d)", self.words["№"], DIGIT, "No"),
            Rule(r"(?<![\d.])0([1-9])(?=[月日時分秒])", lambda m: self.cardinal(int(m[1]))),
            Rule(r"(?<![\d，])\d{1,3}(?:，\d{3})+(?!\d)", lambda m: self.integer(m[0].replace("，", ""))),
            Rule(
                r"(?<=丁目\d+|\p{Han}\d\d?(?:-\d\d?)?)-(?=\d\d?(?:-\d\d?)?(?!\d))(?<=\d-\d+-|丁目\d+-|\d-(?=\d+-))",
                "の",
                DIGIT,
                "-",
            ),
        ]

    def _weekday(self, match: Match) -> str:
        days = "から".join(f"{day}曜日" for day in match.group("a", "b") if day)
        return days + "、祝日" if match.groupdict().get("holiday") else days
