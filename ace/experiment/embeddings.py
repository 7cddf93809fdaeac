"""People's vectors in Parquet, which is the form that ACE reads back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ace.core.files import atomic, write_csv
from ace.experiment.folder import Folder
from ace.stays.chains import DAY_TYPES, DayType

COUNT_NAMES = {"overall": "n_total_chains", "weekday": "n_weekday_chains", "weekend": "n_weekend_chains"}
SCHEMA = pa.schema(
    {"user_id": pa.string()}
    | {f"{kind}_embedding": pa.list_(pa.float32()) for kind in DAY_TYPES}
    | {COUNT_NAMES[kind]: pa.int64() for kind in DAY_TYPES}
)
PEOPLE_AT_ONCE = 32_768

ByDayType = Mapping[DayType, np.ndarray]


@contextmanager
def writing_vectors(folder: Folder, user_ids: np.ndarray) -> Iterator[Callable[[ByDayType, ByDayType], None]]:
    """Yield a function that takes the vectors and chain counts of the next people. The file appears at the end."""
    mapping = pd.DataFrame({"user_id_num": np.arange(len(user_ids)), "user_id": user_ids})
    write_csv(folder / "user_id_mapping.csv", mapping)
    done = 0

    def write(vectors: ByDayType, counts: ByDayType) -> None:
        nonlocal done
        ids = user_ids[done : done + len(counts["overall"])]
        for low in range(0, len(ids), PEOPLE_AT_ONCE):
            part = slice(low, low + PEOPLE_AT_ONCE)
            lists = [_lists(vectors[kind][part], counts[kind][part] > 0) for kind in DAY_TYPES]
            writer.write_table(
                pa.table([ids[part], *lists, *(counts[kind][part] for kind in DAY_TYPES)], schema=SCHEMA)
            )
        done += len(ids)

    with (
        atomic(folder.embeddings_file) as scratch,
        # Learned floats neither repeat nor compress.
        pq.ParquetWriter(scratch, SCHEMA, compression="none", use_dictionary=False) as writer,
    ):
        yield write


def _lists(vectors: np.ndarray, present: np.ndarray) -> pa.Array:
    offsets = np.append(0, np.cumsum(present) * vectors.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, vectors[present].ravel(), mask=pa.array(~present))


def load_user_ids(folder: Folder) -> np.ndarray:
    return pq.read_table(folder.embeddings_file, columns=["user_id"])["user_id"].to_numpy()


def load_vectors(folder: Folder, day_type: DayType) -> tuple[np.ndarray, np.ndarray]:
    """The people who have a day of this type, as rows of the ids, and their vectors."""
    with pq.ParquetFile(folder.embeddings_file) as file:
        person = np.flatnonzero(file.read([COUNT_NAMES[day_type]])[0].to_numpy())
        vectors = np.empty((len(person), folder.config.model.d_input), np.float32)
        done = 0
        for group in range(file.num_row_groups):
            values = file.read_row_group(group, [f"{day_type}_embedding"])[0].combine_chunks().flatten().to_numpy()
            vectors.reshape(-1)[done : done + len(values)] = values
            done += len(values)
    return person, vectors
