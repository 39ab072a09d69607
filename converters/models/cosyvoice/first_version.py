"""CosyVoice 1's llm.pt and flow.pt. Every size follows from the tensors."""

from dataclasses import dataclass

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.s3gen import BANDS, CONFORMER_NORMS, S3Parts
from mlx_engines.converters.tensors import Checkpoint


@dataclass(frozen=True)
class LanguageModelSizes:
    text_tokens: int
    speech_tokens: int  # without the stop
    speaker_width: int


def convert_language_model(source: Checkpoint, out: Conversion, new: str = "lm") -> LanguageModelSizes:
    copier, parts = TensorCopier(source, out, Tier.SENSITIVE), S3Parts(source, out)
    text_tokens, text_width = copier.tensor("text_embedding.weight", f"{new}.text.weight", None, None)
    encoded = _encoder(parts, "text_encoder", f"{new}.text_encoder", text_width)
    width = copier.linear("text_encoder_affine_layer", f"{new}.text_proj", encoded, None)
    speaker_width = source.shape("spk_embed_affine_layer.weight", width, None)[1]
    copier.at(Tier.WIDE).linear("spk_embed_affine_layer", f"{new}.speaker", speaker_width, width)
    copier.at(Tier.WIDE).embedding("llm_embedding", f"{new}.control", 2, width)
    speech_tokens = copier.tensor("speech_embedding.weight", f"{new}.speech.weight", None, width)[0]
    hidden = _encoder(parts, "llm", f"{new}.decoder", width, norms=("norm1", "norm2"), tier=Tier.BULK)
    copier.linear("llm_decoder", f"{new}.head", hidden, speech_tokens + 1)
    return LanguageModelSizes(text_tokens, speech_tokens, speaker_width)


def convert_flow(source: Checkpoint, out: Conversion, new: str, sizes: LanguageModelSizes) -> None:
    """`sizes` are those of the language model whose tokens it takes."""
    copier, parts = TensorCopier(source, out, Tier.WIDE), S3Parts(source, out)
    width = copier.at(Tier.SENSITIVE).embedding("input_embedding", f"{new}.embedding", sizes.speech_tokens, None)
    copier.linear("spk_embed_affine_layer", f"{new}.speaker", sizes.speaker_width, BANDS)
    copier.linear("encoder_proj", f"{new}.to_mel", _encoder(parts, "encoder", f"{new}.encoder", width), BANDS)
    # A convolution, a norm and an activation for each block, and then one more convolution.
    old, blocks = "length_regulator.model", len(source.indices("length_regulator.model")) // 2
    for i in range(blocks):
        copier.conv(f"{old}.{3 * i}", f"{new}.regulator.blocks.{i}.conv", BANDS, BANDS, 3)
        copier.layer_norm(f"{old}.{3 * i + 1}", f"{new}.regulator.blocks.{i}.norm", BANDS)
    copier.pointwise_conv(f"{old}.{3 * blocks}", f"{new}.regulator.out", BANDS, BANDS)
    parts.two_level_estimator("decoder.estimator", f"{new}.estimator")


def _encoder(
    parts: S3Parts,
    old: str,
    new: str,
    inputs: int,
    norms: tuple[str, str] = CONFORMER_NORMS,
    tier: Tier = Tier.SENSITIVE,
) -> int:
    """Copies one of WeNet's encoders, and returns its width."""
    width = parts.conformer_stack(f"{old}.", f"{new}.stack", inputs, None, norms, tier)
    parts.copier.layer_norm(f"{old}.after_norm", f"{new}.norm", width)
    return width
