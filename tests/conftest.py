import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ACE_DATA", ""))
    if not (folder / "nantes").is_dir():
        pytest.skip("ACE_DATA does not point at the real data")
    return folder
