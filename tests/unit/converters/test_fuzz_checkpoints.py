import pytest

from tests.unit.converters.fuzz_checkpoints import KINDS, fuzz


@pytest.mark.filterwarnings("ignore:invalid .*escape sequence:DeprecationWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_only_checkpoint_errors_escape(tmp_path, kind):
    outcomes = fuzz(kind, 300, tmp_path / "mutant")
    assert outcomes["refused"] > 50
    assert outcomes["read"] > 0 or kind == "gzip"  # whose checksum covers nearly every byte
