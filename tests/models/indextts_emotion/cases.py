"""What both sides are given."""

DESCRIPTIONS = ["He is trembling with fear!", "你吓死我了！", "A Gloomy, slow voice"]
# What the model might answer, with the description that it answers.
ANSWERS = [
    ('{"高兴": 0.1, "愤怒": 0.2, "悲伤": 0.3, "恐惧": 0.4, "反感": 0.5, "低落": 0.6, "惊讶": 0.7, "自然": 0.8}', "a"),
    ('{"惊讶": 7, "高兴": -1, "愤怒": "0.5", "other": 1}', "a"),
    ('{"高兴": 0, "悲伤": 0.0}', "a"),
    *(('{"悲伤": 0.9, "低落": 0.1}', word) for word in ("sad", "很低落", "Melancholy", "melancholic", "gloomy")),
    *(('{"悲伤": 0.9}', word) for word in ("DEPRESSED", "in depression", "depressing")),
    ('Scores: {"高兴": 0.25, 愤怒 : .5, "恐惧":1', "a"),
    ('"愤怒"', "a"),
    ('" Happy "', "a"),
    *((f'{{"{key}": "afraid"}}', "a") for key in ("emotion", "emotion_label", "label", "情感", "情绪")),
    ('{"label": "sad", "emotion": "惊讶"}', "a"),
    ('{"emotion": "sad", "高兴": 0.4}', "a"),
    ('{"自然": "calm", "高兴": 0.2}', "a"),
    ('{"高兴": "悲伤", "悲伤": 0.2}', "a"),
    ("[1, 2]", "a"),
    ("no idea", "a"),
]
