"""Reads a JSON list of texts, and writes upstream's tokens for each over it: `FILE`."""

import json
import sys
from pathlib import Path

from tests.models.f5_tts.upstream import utils_infer

if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(json.dumps(utils_infer.convert_char_to_pinyin(json.loads(path.read_text()))))
