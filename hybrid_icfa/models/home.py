"""Where downloads are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if folder := os.environ.get("HYBRID_ICFA_CACHE"):
        return Path(folder).expanduser()
    import platformdirs  # comes with the extras that download

    return Path(platformdirs.user_cache_dir("hybrid-icfa"))
