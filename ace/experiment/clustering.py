"""`clustering/`: each day type's segments, their evidence, and what it takes to place new people in them."""

import pandas as pd

from ace.core.errors import InputError
from ace.core.files import read_json, write_csv, write_json
from ace.experiment.arrays import read_arrays, values_of, write_arrays
from ace.experiment.folder import Folder
from ace.segments.assign import Assigner
from ace.segments.clustering import Clustering
from ace.segments.find import Segmentation
from ace.stays.chains import DayType

FOUND = ("labels", "fitted", "jaccard", "picture", "tree")


def has_clustering(folder: Folder, day_type: DayType) -> bool:
    return (folder / f"clustering/quality_{day_type}.json").exists()


def save_clustering(folder: Folder, clustering: Clustering) -> None:
    day_type, found = clustering.day_type, clustering.found
    quality_file = folder / f"clustering/quality_{day_type}.json"
    quality_file.unlink(missing_ok=True)  # it is written last, and so vouches for the others
    arrays = {name: getattr(found, name) for name in FOUND}
    arrays |= {f"assigner_{name}": value for name, value in values_of(found.assigner).items()}
    arrays |= {"person": clustering.person, "user_ids": clustering.user_ids}
    write_arrays(folder / f"clustering/model_{day_type}.npz", arrays)
    write_csv(folder / f"clustering/segments_{day_type}.csv", clustering.segments)
    write_csv(folder / f"clustering/grid_{day_type}.csv", clustering.grid)
    write_csv(folder / f"clustering/representatives_{day_type}.csv", clustering.representatives)
    write_json(quality_file, clustering.quality)


def load_clustering(folder: Folder, day_type: DayType) -> Clustering:
    if not has_clustering(folder, day_type):
        raise InputError(f"{folder.root} has no {day_type} segments yet. Find them with `ace cluster {folder.root}`.")
    arrays = read_arrays(folder / f"clustering/model_{day_type}.npz")
    found = Segmentation(
        **{name: arrays[name] for name in FOUND},
        assigner=Assigner(arrays["assigner_members"], arrays["assigner_labels"], arrays["assigner_reach"]),
        grid=pd.read_csv(folder / f"clustering/grid_{day_type}.csv") if len(arrays["fitted"]) else pd.DataFrame(),
    )
    representatives = pd.read_csv(
        folder / f"clustering/representatives_{day_type}.csv", dtype={"user_id": "str"}, keep_default_na=False
    )
    quality = read_json(folder / f"clustering/quality_{day_type}.json")
    return Clustering(day_type, arrays["person"], arrays["user_ids"], found, quality, representatives)
