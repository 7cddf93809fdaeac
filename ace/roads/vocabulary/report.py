"""The mapping's report, with the field names of HOSER's validator, and the checks that judge it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ace.places.digest import digest
from ace.roads.network import Network
from ace.roads.vocabulary import measures
from ace.roads.vocabulary.grid import NO_TOKEN, Vocabulary

Report = dict[str, Any]

# Check: the section and field that it reads, the range that passes, and what to say outside it.
FAILURES = {
    "coverage": ("mapping_coverage", "coverage_percent", 99, 100, "Only {:.2f}% of roads have a token; 99% must."),
    "proximity": (
        *("proximity", "distance_rank_correlation", 0.9, np.inf),
        "Ground and grid distances have a rank correlation of {:.3f}; 0.9 is needed. Use smaller cells.",
    ),
    "links": (
        *("connectivity", "apart_percent", 0, 10),
        "{:.1f}% of links join roads that do not meet. Check that the links are those of these roads.",
    ),
    "successors": (
        *("successors", "single_token_percent", 0, 75),
        "At {:.1f}% of branching roads all successors share one token, so a teacher cannot choose. Use smaller cells.",
    ),
}
WARNINGS = {
    "utilization": (
        *("grid_utilization", "utilization_percent", 50, 100),
        "Only {:.1f}% of cells hold a road, so most tokens go unused.",
    ),
    "density": ("token_distribution", "roads_per_cell_max", 0, 100, "One cell holds {:,} roads. Try smaller cells."),
    "neighbours": (
        *("proximity", "nearest_neighbour_adjacent_percent", 50, 100),
        "Only {:.1f}% of roads have their nearest neighbour within one cell. Try larger cells.",
    ),
    "shared_tokens": (
        *("successors", "shared_token_percent", 0, 25),
        "At {:.1f}% of branching roads two successors share a token, so a teacher cannot rank them.",
    ),
}


def validate(network: Network, vocabulary: Vocabulary, name: str) -> Report:
    """The report. Its `validation_status.warnings` holds every message, beginning with those of failed checks."""
    tokens, cells, settings = vocabulary.tokens, vocabulary.height * vocabulary.width, vocabulary.settings
    occupied, counts = np.unique(tokens[tokens != NO_TOKEN], return_counts=True)
    valid, spread = int(counts.sum()), counts if len(counts) else np.zeros(1, int)
    threshold = float(spread.mean() + 2 * spread.std())
    non_finite = ~np.isfinite(vocabulary.centroids).all(axis=1)
    outside = (tokens == NO_TOKEN) & ~non_finite
    far_off = measures.far_off_roads(network, vocabulary)
    report: Report = {
        "dataset": name,
        "input_hash": digest(network.vertices, network.vertex_counts, network.links),
        "num_roads": len(network),
        "grid_dimensions": {"height": vocabulary.height, "width": vocabulary.width},
        "total_grid_cells": cells,
        "grid_size": settings.grid_size,
        "downsample": settings.downsample,
        "grid_bounds": dict(zip(("west", "south", "east", "north"), vocabulary.bounds.ravel().tolist(), strict=True)),
        "mapping_coverage": {
            "valid_mappings": valid,
            "invalid_mappings": len(network) - valid,
            "coverage_percent": 100 * valid / len(network),
        },
        "centroids": {
            "out_of_bounds": int(outside.sum()),
            "non_finite": int(non_finite.sum()),
            "far_off": len(far_off),
        },
        "grid_utilization": {
            "occupied_cells": len(occupied),
            "empty_cells": cells - len(occupied),
            "utilization_percent": 100 * len(occupied) / cells,
        },
        "token_distribution": {
            "unique_tokens_used": len(occupied),
            **{f"roads_per_cell_{what}": getattr(spread, what)().item() for what in ("mean", "std", "min", "max")},
        },
        "high_density_cells": {
            "count": int((counts > threshold).sum()),
            "threshold": threshold,
            "cell_ids": occupied[counts > threshold][:10].tolist(),
            "roads_in_densest": int(spread.max()),
        },
        "proximity": measures.proximity(vocabulary),
        "connectivity": measures.connectivity(network, vocabulary),
        "successors": measures.successors(network, vocabulary),
    }
    failures = {}
    for check, roads, fault, advice in (
        ("geometry", non_finite, "blank or impossible coordinates", "Mend or remove them."),
        ("bounds", outside, "a centroid outside the grid", "Check grid_bounds, and that longitude comes first."),
        # Far-off roads stretch only a grid that takes its bounds from the roads.
        (
            "extent",
            [] if settings.grid_bounds else far_off,
            "a vertex far from the rest",
            "Remove them or give grid_bounds.",
        ),
    ):
        if len(ids := network.ids[roads]):
            failures[check] = f"Roads with {fault}: {len(ids):,} ({_examples(ids)}). {advice}"
    if settings.grid_shape and tuple(settings.grid_shape) != (vocabulary.height, vocabulary.width):
        failures["shape"] = (
            f"The grid is {vocabulary.height} x {vocabulary.width}, not the declared {settings.grid_shape[0]} x "
            f"{settings.grid_shape[1]}. Give the teacher's grid_bounds, grid_size and downsample."
        )
    failures |= _out_of_range(report, FAILURES)
    messages = failures | dict(_out_of_range(report, WARNINGS))
    status = {"passed": not failures, "warnings": list(messages.values()), "failed_checks": list(failures)}
    return report | {"validation_status": status}


def _out_of_range(report: Report, checks: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for check, (section, field, low, high, message) in checks.items():
        if (value := report[section][field]) is not None and not low <= value <= high:
            yield check, message.format(value)


def _examples(ids: np.ndarray) -> str:
    return ", ".join(repr(str(road)) for road in ids[:3]) + ", ..." * (len(ids) > 3)
