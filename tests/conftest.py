import os
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ACE_DATA", ""))
    if not (folder / "nantes").is_dir():
        pytest.skip("ACE_DATA does not point at the real data")
    return folder.resolve()


@pytest.fixture(scope="session")
def small_settings():
    """A model and a search small enough for tests, which still find the planted routines."""
    model = {"d_input": 32, "nhead": 2, "num_encoder_layers": 2, "dim_feedforward": 64}
    return {"model": model, "batch_size": 128, "num_epochs": 4, "learning_rate": 0.004, "resamples": 2}


@pytest.fixture(scope="session")
def small_city(tmp_path_factory):
    from ace.simulate.city import simulate
    from ace.simulate.settings import CitySettings

    return simulate(tmp_path_factory.mktemp("city"), CitySettings(users=400, seed=5, routines=5, city_km=6, bands=32))


@pytest.fixture(scope="session")
def small_run(tmp_path_factory, small_city, small_settings):
    """A finished run with every kind of input. Copy it before changing it."""
    import ace

    home, city = tmp_path_factory.mktemp("small"), small_city
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        inputs = {"raster": city.raster, "pois": city.pois, "zones": city.zones, "census": city.census}
        ace.run(city.stays, out=home / "run", **inputs, **small_settings)
    return SimpleNamespace(city=city, path=home / "run")
