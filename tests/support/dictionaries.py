"""Open JTalk's dictionary from Debian's package, so that on Debian and Ubuntu the tests need nothing of the hub's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path

_PACKAGE = "open-jtalk-mecab-naist-jdic"
_FOLDER = "var/lib/mecab/dic/open-jtalk/naist-jdic"


def debian_open_jtalk():
    """Its folder, or None where apt cannot give it. It is unpacked in a cache, which needs no root."""
    if (Path("/", _FOLDER) / "sys.dic").is_file():
        return Path("/", _FOLDER)
    if not shutil.which("apt-get"):
        return None
    cache = cached_assets_path("mlx-engines", "tests", "debian")
    with FileLock(cache / "lock"):
        if not (cache / _PACKAGE).exists():
            with tempfile.TemporaryDirectory(dir=cache) as work:
                Path(work, "lists", "partial").mkdir(parents=True)
                apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}"]
                subprocess.run([*apt, "update"], capture_output=True)  # some other source may fail; the next step tells
                if subprocess.run([*apt, "download", _PACKAGE], cwd=work, capture_output=True).returncode:
                    return None
                subprocess.run(["dpkg-deb", "-x", *Path(work).glob("*.deb"), f"{work}/files"], check=True)
                Path(work, "files").rename(cache / _PACKAGE)
    return cache / _PACKAGE / _FOLDER
