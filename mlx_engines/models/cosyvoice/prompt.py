"""What the language model is given, in each of upstream's modes."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.contract.job import Job, Request
from mlx_engines.g2p.models.cosyvoice import CosyVoiceTokenizer
from mlx_engines.g2p.models.cosyvoice_tags import PATTERN
from mlx_engines.generation.transcripts import for_transcript, normalized
from mlx_engines.models.cosyvoice.config import Options


@dataclass(frozen=True)
class Prompt:
    lead: list[int]  # an instruction, or the clip's transcript
    text: list[int]  # it sets the least and the most speech tokens
    has_speaker: bool = True
    continues_clip: bool = False


def prompt_of(job: Job, options: Options, tokenizer: CosyVoiceTokenizer, languages: Sequence[str]) -> Prompt:
    ids, clips = list(job.tokens.ids), job.voice.references
    if options.instruct.strip():
        # The speaker's own manner would outweigh the instruction.
        return Prompt(tokenizer.instruction(options.instruct), ids, has_speaker=False)
    if clips and clips[0].text and not options.cross_lingual:
        return Prompt(
            tokenizer.system() + _transcript(clips[0].text, job.request, tokenizer, languages), ids, continues_clip=True
        )
    return plain_prompt((tokenizer.language(job.request.language) if clips else []) + ids, tokenizer)


def plain_prompt(ids: Sequence[int], tokenizer: CosyVoiceTokenizer) -> Prompt:
    """With no instruction, and no clip to continue."""
    return Prompt([], [*tokenizer.system(), *ids])


def _transcript(text: str, request: Request, tokenizer: CosyVoiceTokenizer, languages: Sequence[str]) -> list[int]:
    request = for_transcript(text, request, languages)
    parts, _ = normalized(text, request, PATTERN)
    adapted = tokenizer.adapt(parts, request.language) if request.normalize else parts
    return list(tokenizer.encode(adapted, request.language).ids)
