"""Does fine-tuning teach whisper-tiny new names? `python -m tests.benchmarks.whisper_names FOLDER [PRECISION]`.

Twenty invented places are each said in six training sentences, and in two others that are never trained on. The other
speech is the parity sentences, half of them in a voice that training never hears: clip by clip, and as one recording.
The folder keeps the speech and its encodings, so a second run is quicker.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np

import mlx_engines
from mlx_engines.audio.reader import resample
from mlx_engines.tasks.scoring import score, units
from tests.models.whisper.cases import SENTENCES, VOICES
from tests.models.whisper.checks import end_to_end

NAMES = """Zorvath Quillimer Brastovia Kelmundy Thaxeby Vondrel Oskarith Plyndor Marzuvel Drenwick
Yelvassa Grimsolt Fenzaro Ulbrecka Tarquessa Wexmorrow Jastrine Hulvenny Nyrabel Skovrin""".split()  # noqa: SIM905
TRAINING = (
    "The road from {} to {} is closed for repairs.",
    "My cousin left {} and settled near {} last autumn.",
    "Is it colder in {} than in {} at this time of year?",
    "Traders from {} bring their wool to {} every week.",
    "After two days in {} we sailed on towards {}.",
    "{} beat {} in the final match.",
    "A letter posted in {} reached {} the next morning.",
    "Both {} and {} were flooded during the storm.",
    "The bus stops at {} but not at {}.",
    "She teaches in {} although she lives in {}.",
    "They say that {} is much older than {}.",
    "Between {} and {} there is nothing but forest.",
)
UNSEEN = (
    "Have you ever been to {} in the summer?",
    "The mayor of {} opened a new hospital.",
    "I bought this lamp at a market in {}.",
    "Nobody in {} remembers such a dry season.",
    "{} has the best bakery on the coast.",
    "Our flight to {} was cancelled again.",
    "He wrote a short history of {} for children.",
    "You can see the towers of {} from here.",
)


def training_sentences():
    random = np.random.default_rng(0)
    pairs = np.concatenate([random.permutation(NAMES) for _ in range(6)]).reshape(-1, 2)
    return [TRAINING[number % len(TRAINING)].format(*pair) for number, pair in enumerate(pairs)]


def unseen_sentences():
    return [
        (name, UNSEEN[(number + turn) % len(UNSEEN)].format(name))
        for turn in (0, 3)
        for number, name in enumerate(NAMES)
    ]


def spoken(folder, sentences, voices=VOICES[:1]):
    """The clips' paths. Each has its transcript beside it."""
    paths = [folder / f"{number:02}.wav" for number in range(len(sentences))]
    if not paths[-1].exists():
        folder.mkdir(parents=True, exist_ok=True)
        speakers = [mlx_engines.load(voice) for voice in voices]
        for number, (path, text) in enumerate(zip(paths, sentences, strict=True)):
            path.with_suffix(".txt").write_text(text)
            resample(speakers[number % len(speakers)].synthesize(text, seed=number), 16_000).save(path)
    return paths


def listener(bundle, encodings):
    """Training leaves the encoder alone, so the base's encodings serve the tuned model too."""
    recognizer = mlx_engines.load_recognizer(bundle)
    encoder = recognizer._model.engine.model.encoder
    by_block = encoder.by_block
    encodings.mkdir(exist_ok=True)

    def encode_once(mel):
        import mlx.core as mx  # not before the product has loaded its BLAS

        path = encodings / f"{hashlib.sha256(np.array(mel)).hexdigest()}.npy"
        if not path.exists():
            np.save(path, np.array(list(by_block(mel))[-1]))
        yield mx.array(np.load(path))

    encoder.by_block = encode_once
    return lambda audio: recognizer.transcribe(audio, language="en").text


def measure(hear, folder):
    """Whether each unseen name is spelt right, and the word error rates on the other speech."""
    names, sentences = zip(*unseen_sentences(), strict=True)
    clips, others = spoken(folder / "unseen", sentences), spoken(folder / "other", SENTENCES, VOICES)
    right = np.array([name.lower() in units(hear(clip), "en") for name, clip in zip(names, clips, strict=True)])
    apart = [score(text, hear(clip), "en") for text, clip in zip(SENTENCES, others, strict=True)]
    joined = end_to_end(*(piece for clip in others for piece in (mlx_engines.read_audio(clip), 0.4)))
    rate = sum(found.errors for found in apart) / sum(found.length for found in apart)
    return right, rate, score(" ".join(SENTENCES), hear(joined), "en").rate


def main(folder, precision="int8", **options):
    base, encodings = mlx_engines.fetch_model("whisper-tiny", quantize=precision), folder / f"encodings-{precision}"
    spoken(folder / "training", training_sentences())
    before, *rates_before = measure(listener(base, encodings), folder)
    report = mlx_engines.finetune(
        "whisper", folder / "training", folder / precision, model=base, language="en", **options
    )
    after, *rates_after = measure(listener(report.path, encodings), folder)
    print(f"{report.plan.steps} steps; held-out losses {report.held_out_losses}")
    print(f"names right: {before.sum()} of {len(before)} before, {after.sum()} after")
    print(f"errors put right: {(after & ~before).sum()} of {(~before).sum()}; new errors: {(before & ~after).sum()}")
    for label, old, new in zip(("clip by clip", "as one recording"), rates_before, rates_after, strict=True):
        print(f"other speech, {label}: {old:.1%} before, {new:.1%} after")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
