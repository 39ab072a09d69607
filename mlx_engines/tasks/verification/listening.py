"""Checks that Whisper judges: each language, and the faults that speech models are known for."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.errors import InputError
from mlx_engines.options import match_language
from mlx_engines.tasks.scoring import MAX_ERROR_RATE, score, units
from mlx_engines.tasks.verification.report import NotRun, Verdict
from mlx_engines.tasks.verification.sentences import REFERENCE, sentence_for
from mlx_engines.tasks.verification.subject import Listener, Subject

# Each with the ways to write what it sounds like.
_TINY = {"Oh.": ("oh", "o", "owe"), "Nine.": ("nine",), "K": ("k", "kay", "cay", "okay", "ok")}
_TINY_SECONDS = 2
_BARGES, _BOATS = 25, 30
_PAUSE = 0.25


def round_trip(subject: Subject, listener: Listener, language: str, engine: str | None = None) -> Verdict:
    """A sampled take may go wrong by chance, so a bad one gets a second seed. Both are reported."""
    sentence = sentence_for(language)
    if sentence is None:
        raise NotRun("there is no test sentence in this language")
    listener.ready_for(language)
    details = []
    for seed in (1, 2):
        audio = subject.tts(engine=engine).synthesize(
            sentence, **subject.settings({"language": language, "seed": seed})
        )
        heard = listener.hear(audio, language)
        found = score(sentence, heard, language)
        details.append(f"{found.unit} errors {found.rate:.2f}" + (f", heard {heard[:120]!r}" if found.errors else ""))
        if found.rate < MAX_ERROR_RATE:
            break
    return found.rate < MAX_ERROR_RATE, "; second seed: ".join(details)


class Faults:
    """Cases in English."""

    def __init__(self, subject: Subject, listener: Listener) -> None:
        self._subject, self._listener = subject, listener
        self.cases: dict[str, Callable[[], Verdict]] = {
            "tiny inputs": self._tiny_inputs,
            "quotation marks": self._quotation_marks,
            "long sentence": self._long_sentence,
            "steady pace": self._steady_pace,
            "reference leak": self._reference_leak,
        }

    def _english(self) -> str:
        language = match_language("en", self._subject.bundle.manifest.languages)
        if language is None:
            raise NotRun("this model does not speak English")
        return language

    def _say(self, text: str, **options: Any) -> Audio:
        language = self._english()
        self._listener.ready_for(language)
        return self._subject.say(text, language=language, **options)

    def _words(self, audio: Audio) -> list[str]:
        return units(self._listener.hear(audio, "en"), "en")

    def _tiny_inputs(self) -> Verdict:
        """No take may run on. Whisper has no context for a lone word, so it need only recognise most takes of each."""
        longest, notes, passed = 0.0, [], True
        for text, spellings in _TINY.items():
            takes = [self._say(text, seed=seed) for seed in range(1, 6)]
            heard = [self._words(take) for take in takes]
            longest = max(longest, *(take.duration for take in takes))
            wrong = [" ".join(words) for words in heard if " ".join(words) not in spellings]
            passed &= len(wrong) < len(takes) / 2 and max(map(len, heard)) <= 1
            notes += [f"{text!r} heard as {', '.join(f'{words!r:.40}' for words in wrong)}"] if wrong else []
        return passed and longest < _TINY_SECONDS, "; ".join([f"15 takes, the longest {longest:.1f} s", *notes])

    def _quotation_marks(self) -> Verdict:
        text = '"Shut the gate," she said. "Now."'
        quoted, plain = self._say(text), self._say(text.replace('"', ""))
        heard = self._words(quoted)
        try:
            self._say('"')
        except InputError:
            added = quoted.duration - plain.duration
            found = score(text, " ".join(heard), "en")
            clean = found.rate < MAX_ERROR_RATE and len(heard) <= found.length and added < 0.3 * plain.duration
            return clean, f"heard {' '.join(heard)!r:.120}; the marks add {added:.2f} s; a lone mark is refused"
        return False, "a lone quotation mark was spoken"

    def _long_sentence(self) -> Verdict:
        audio = self._say(("the barge drifted past the mill and " * _BARGES + "stopped.").capitalize())
        words = [word for piece in _short_pieces(audio) for word in self._words(piece)]
        # A cut or a mishearing loses or doubles one word of a repeat, and a skipped repeat loses all four.
        counts = [sum(word.startswith(stem) for word in words) for stem in ("barg", "drift", "pas", "mill")]
        repeats = statistics.median_high(counts)
        last = words[-1] if words else ""
        return repeats == _BARGES and last == "stopped", f"{repeats} of {_BARGES} repeats heard, and last {last!r}"

    def _steady_pace(self) -> Verdict:
        options: dict[str, Any] = {"language": self._english(), "pause": _PAUSE}
        with suppress(NotRun):  # a model that does not clone must keep its pace too
            options |= {} if self._subject.chose_voice else self._subject.cloned(speed=0.75)
        tts, lengths = self._subject.tts(), [0]
        for chunk in tts.stream("We counted the boats in the harbour. " * _BOATS, **self._subject.settings(options)):
            if len(chunk.samples) == round(_PAUSE * tts.sample_rate) and not chunk.samples.any():
                lengths.append(0)
            else:
                lengths[-1] += len(chunk.samples)
        if len(lengths) != _BOATS:
            return False, f"{len(lengths)} of {_BOATS} sentences were spoken"
        ratio = statistics.mean(lengths[: _BOATS // 3]) / statistics.mean(lengths[-_BOATS // 3 :])
        return abs(ratio - 1) <= 0.1, f"the last third runs at {ratio:.2f} times the pace of the first"

    def _reference_leak(self) -> Verdict:
        text = "Lunch is ready."
        heard = self._words(self._say(text, **self._subject.cloned()))
        leaked = set(heard) & set(units(REFERENCE, "en")[-4:])
        found = score(text, " ".join(heard), "en")
        clean = not leaked and len(heard) <= found.length and found.rate < MAX_ERROR_RATE
        return clean, f"heard {' '.join(heard)!r:.120}"


def _short_pieces(audio: Audio) -> Iterator[Audio]:
    """Of 3 to 6 s, cut where it is quietest: Whisper loses count of a phrase that one window holds many times."""
    samples, rate = audio.samples, audio.sample_rate
    frame = rate // 20
    while len(samples) > 8 * rate:
        levels = np.square(samples[60 * frame : 120 * frame]).reshape(-1, frame).sum(axis=1)
        cut = (60 + int(levels.argmin())) * frame + frame // 2
        yield Audio(samples[:cut], rate)
        samples = samples[cut:]
    yield Audio(samples, rate)
