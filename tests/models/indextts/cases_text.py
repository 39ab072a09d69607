"""Texts that both tokenizers read, as (language, text). None has a number or an abbreviation to spell out."""

EVERY_VERSION = [
    ("en", "Hello there, how are you today?"),
    ("en", 'She said: "wait; the well-known road (the old one) is closed!"'),
    ("en", "I don't know... perhaps we're late"),
    ("zh", "你好，今天天气怎么样？"),
    ("zh", "他说：“快走！”然后、就走了……"),
    ("zh", "请读《红楼梦》；约瑟夫·高登也在（北京）。"),
    ("zh", "我用iPhone看Hello World的视频。"),
]
EARLIER_VERSIONS = [
    ("zh", "这样做DE5不XING2，你DEI3去银hang2。"),
    ("zh", "他ju4绝了，xue2生们qun2情激动，nv3孩很E4。"),
    ("zh", "ni3 hao3"),
]
NEWEST = [
    ("zh", "他在银<行|HANG2>里<行|xing2>走。"),
    ("en", "<Wait|W EY1 T> a <minute|M IH1 . N AH0 T>, it is <minute|m ay0 . n uw1 t>."),
    ("es", "¿Dónde está el niño? ¡Aquí, señor!"),
    ("ar", "مرحبا، كيف حالك اليوم؟"),
    ("ja", "今日はいい天気ですね。 散歩に行きましょう！"),
    ("ja", "彼は歌が<上手|じょうず>で、Pianoも<弾|ヒ>ける。"),
]


def texts(version):
    return EVERY_VERSION + (NEWEST if version == "2.5" else EARLIER_VERSIONS)
