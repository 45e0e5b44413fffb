"""oloproof's own files."""

from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent.parent

# A wheel holds schemas/, grammar/ and examples/ under _data; a checkout has them at its top.
DATA = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent


@cache
def own_digest() -> str:
    """Names this very build of oloproof, so that the action cache never outlives a fix."""
    files = [*PACKAGE.glob("*.py"), *PACKAGE.glob("*/*.py"), *PACKAGE.glob("*/*/*.py")]
    files += [*DATA.glob("schemas/*.json"), *DATA.glob("grammar/*.lark")]
    return sha256(b"\0".join(file.read_bytes() for file in sorted(files, key=str))).hexdigest()
