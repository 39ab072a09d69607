"""What the self-check has a model say: everyday words with one usual spelling, and no names or numbers."""

SENTENCES = {
    "ar": "ذهبت إلى السوق في الصباح مع أخي، ثم رجعنا إلى البيت قبل المساء.",
    "cs": "Dnes ráno jsem šel s bratrem do města a potom jsme se vrátili domů.",
    "da": "Jeg vil gerne købe en ny bil, men jeg har ikke penge nok i dag.",
    "de": "Am Morgen gehen die Kinder zur Schule, und am Abend spielen sie im Garten.",
    "el": "Σήμερα το πρωί πήγα στην αγορά και μετά γύρισα στο σπίτι με τα παιδιά.",
    "en": "The children walked to the river after breakfast and came home before dark.",
    "es": "Los niños caminan por el parque cada mañana y vuelven a casa para comer.",
    "fi": "Menen huomenna aamulla kauppaan, koska meillä ei ole enää maitoa eikä leipää.",
    "fr": "Ce matin, nous avons pris le train pour aller voir la mer avec notre famille.",
    "he": "היום בבוקר הלכתי עם הילדים שלי לים, ואחר כך חזרנו הביתה.",
    "hi": "आज मौसम बहुत अच्छा है और हम सब शाम को अपने घर जा रहे हैं।",
    "id": "Setiap pagi ibu pergi ke pasar untuk membeli ikan dan sayur bersama adik saya.",
    "it": "Ogni mattina i bambini vanno a scuola e poi tornano a casa per il pranzo.",
    "ja": "今日は天気がいいので、家族と一緒に公園へ行きます。",
    "km": "ថ្ងៃនេះអាកាសធាតុល្អណាស់ ខ្ញុំទៅផ្សារជាមួយគ្រួសារ។",
    "ko": "오늘은 날씨가 좋아서 가족과 함께 공원에 갔습니다.",
    "lo": "ມື້ນີ້ອາກາດດີຫຼາຍ ຂ້ອຍຈະໄປຕະຫຼາດກັບຄອບຄົວ.",
    "ms": "Saya pergi ke pasar pada waktu pagi untuk membeli ikan dan sayur bersama ibu.",
    "my": "ဒီနေ့ ရာသီဥတု ကောင်းလို့ မိသားစုနဲ့ ဈေးကို သွားမယ်။",
    "nl": "De kinderen gaan elke ochtend naar school en spelen daarna buiten in de tuin.",
    "no": "Jeg vil gjerne kjøpe en ny bil, men jeg har ikke nok penger i dag.",
    "pl": "Dzisiaj rano poszedłem do sklepu, a potem wróciłem do domu na obiad.",
    "pt": "As crianças vão para a escola de manhã e voltam para casa depois do almoço.",
    "ru": "Сегодня утром мы гуляли в парке, а потом вернулись домой и пили чай.",
    "sv": "Barnen går till skolan varje morgon och kommer hem igen på eftermiddagen.",
    "sw": "Watoto wanakwenda shule kila siku na baada ya masomo wanarudi nyumbani.",
    "th": "วันนี้อากาศดีมาก ฉันจะไปตลาดกับครอบครัวแล้วกลับบ้าน",
    "tl": "Pumunta kami sa palengke kaninang umaga para bumili ng isda at gulay.",
    "tr": "Bu sabah çocuklarla birlikte parka gittik ve sonra eve geri döndük.",
    "uk": "Сьогодні вранці ми гуляли в парку, а потім повернулися додому на обід.",
    "vi": "Hôm nay trời rất đẹp nên chúng tôi cùng nhau đi chơi ở công viên.",
    "yue": "今日天氣好好，我想同朋友一齊去公園散步。",
    "zh": "今天天气很好，我们一起去公园散步，然后回家吃饭。",
}
SENTENCES["nb"] = SENTENCES["no"]

REFERENCE = "Every morning the baker sets out fresh bread under the green awning."


def sentence_for(language: str) -> str | None:
    return SENTENCES.get(language.lower().partition("-")[0])
