"""ACE: learn how people spend their days from mobile-phone stay data.

>>> experiment = ace.run("stays.csv.gz", out="runs/london", raster="aether.tif")  # doctest: +SKIP
>>> experiment.personas("weekday")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ace.pipeline.api import Experiment, check, open, run, train  # noqa: F401

# Loaded on first use, so that `ace --help` is quick and the encoder imports with torch and numpy alone.
_EXPORTS = {
    "pipeline.api": ("Experiment", "check", "open", "run", "train"),
    "config": ("Config", "load_config", "load_json"),
    "core.devices": ("resolve_device", "set_seed"),
    "core.errors": ("AceError", "InputError"),
    "core.training": ("eval_one_epoch", "run_training_with_early_stopping", "train_one_epoch"),
    "encoder.batching": ("ace_collate_fn",),
    "encoder.dataset": ("ActivityChainDataset", "build_split_from_users", "build_weekpart_identity_map"),
    "encoder.embedding": ("generate_user_embeddings",),
    "encoder.losses.mam": ("ContrastiveMAMLoss",),
    "encoder.losses.supcon": ("SupConLoss",),
    "encoder.model": ("ActivityChainEncoder",),
    "encoder.sampler": ("HybridPKSampler",),
    "encoder.tokens": ("PositionalEncoding", "TemporalEmbedding"),
    "experiment.history_plot": ("plot_training_history",),
    "experiment.log": ("configure_experiment_logging",),
    "experiment.naming": ("make_ace_experiment_paths", "make_experiment_name"),
    "places.sources": ("load_location_encoder",),
    "stays.prepare": ("load_and_prepare_stays", "prepare_activity_chain_index"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

# `from ace import *` should not hide the built-in `open`.
__all__ = sorted(_MODULE_OF.keys() - {"open"})


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("ace-mobility")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ace' has no attribute {name!r}")
    return getattr(import_module(f"ace.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)
