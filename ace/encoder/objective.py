"""What the encoder learns from: its batches and its loss, as a task for the training loop."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from ace.core.ranks import gather_rows, rank, world_size
from ace.core.replay import Losses
from ace.core.training import Schedule
from ace.encoder.batching import Batch, Corruption, ace_collate_fn, share_of
from ace.encoder.dataset import ActivityChainDataset, build_split_from_users, build_weekpart_identity_map
from ace.encoder.embedding import day_weights
from ace.encoder.losses.mam import ContrastiveMAMLoss
from ace.encoder.losses.supcon import SupConLoss
from ace.encoder.losses.time_use import TimeUseLoss
from ace.encoder.model import ActivityChainEncoder
from ace.encoder.sampler import HybridPKSampler
from ace.encoder.settings import TrainingSettings
from ace.encoder.swap import PlaceSwap
from ace.encoder.targets import RoutineTargets
from ace.places.vectors import PlaceKinds

VALIDATION_STEPS_SHARE = 0.1
STEPS_AT_ONCE = 64


class ChainTask:
    """Loss = supcon_weight x SupCon + mam_weight x MAM + time_use_weight x time use."""

    def __init__(
        self, model: ActivityChainEncoder, dataset: ActivityChainDataset, kinds: PlaceKinds, settings: TrainingSettings
    ) -> None:
        self.model, self.dataset, self.settings = model, dataset, settings
        self.supcon, self.mam, self.time_use = SupConLoss(), ContrastiveMAMLoss(), TimeUseLoss()
        self.swap = PlaceSwap(kinds) if settings.place_swap else None
        self.targets = None
        if settings.time_use_weight:
            activities, rng = kinds.activities(dataset.chains), np.random.default_rng(settings.seed)
            self.targets = RoutineTargets(activities, dataset.identity, settings.model.d_input, rng)
        if settings.place_filter:
            model.place_centre.copy_(torch.from_numpy(kinds.centre))
            model.place_filter.copy_(torch.from_numpy(kinds.filter))

        split_seed = settings.seed if settings.split_seed is None else settings.split_seed
        training, held_out = build_split_from_users(dataset.chains, settings.val_ratio, split_seed)
        self.sampler = self._sampler(training)
        self.schedule = self._schedule()
        # Drawn once, so that early stopping compares epochs and not draws.
        self.validation: list[Batch] = []
        if len(held_out):
            sampler = self._sampler(held_out)
            steps = len(sampler)
            if settings.steps_per_epoch:
                steps = min(steps, math.ceil(VALIDATION_STEPS_SHARE * settings.steps_per_epoch))
            self.validation = list(self._batches(sampler, steps, np.random.default_rng(split_seed)))

    def training_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        return self._batches(self.sampler, self.schedule.steps_per_epoch, rng)

    def validation_batches(self) -> list[Batch]:
        return self.validation

    def losses(self, batch: Batch) -> Losses:
        settings, dataset = self.settings, self.dataset
        encoding = self.model(dataset, batch)
        # Dividing by the temperature would magnify bf16's rounding.
        with torch.autocast(dataset.device.type, enabled=False):
            stay = batch.target_stay
            day = gather_rows(encoding.day.float(), batch.chain_number, len(batch.identity))
            predicted = gather_rows(encoding.predicted_place.float(), batch.target_number, len(stay))
            row, place = dataset.vector_row[stay], dataset.place[stay]
            same_place = (row[:, None] == row) | (place[:, None] == place)
            target = self.model.place_vectors(dataset, stay)
            parts = {
                "supcon": self.supcon(day, batch.identity),
                "mam": self.mam(predicted, target, same_place, batch.is_target),
            }
            loss = settings.supcon_weight * parts["supcon"] + settings.mam_weight * parts["mam"]
            if self.targets:
                parts["time_use"] = self.time_use(day, batch.profile)
                loss = loss + settings.time_use_weight * parts["time_use"]
        return {"loss": loss, **parts}

    def _sampler(self, chosen: np.ndarray) -> HybridPKSampler:
        settings = self.settings
        identities = build_weekpart_identity_map(self.dataset, chosen)
        weight = day_weights(self.dataset.chains, settings.weight_days)
        return HybridPKSampler(identities, settings.batch_size, settings.single_user_ratio, weight)

    def _schedule(self) -> Schedule:
        settings = self.settings
        steps_per_epoch = settings.steps_per_epoch or len(self.sampler)
        return Schedule(
            epochs=settings.num_epochs or math.ceil(suitable_steps(self.dataset.chains.n_people) / steps_per_epoch),
            steps_per_epoch=steps_per_epoch,
            learning_rate=settings.learning_rate,
            seed=settings.seed,
            patience=settings.patience,
            cosine=settings.learning_rate_schedule == "cosine",
            precision=settings.precision,
            cuda_graphs=True,
        )

    def _batches(self, sampler: HybridPKSampler, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        settings = self.settings
        corruption = Corruption(
            rng=rng,
            mask_prob=settings.mam_mask_prob,
            min_masks=settings.min_mam_masks_per_chain,
            thinning=settings.thinning,
            jitter_seconds=settings.jitter_minutes * 60,
            swap=self.swap,
        )
        drawn = sampler.draw(steps, rng)
        for low in range(0, steps, STEPS_AT_ONCE):
            block = drawn[low : low + STEPS_AT_ONCE]
            profiles = self.targets.of(block) if self.targets else [None] * len(block)
            for chosen, profile in zip(block, profiles, strict=True):
                batch = ace_collate_fn(self.dataset, chosen, settings.model.use_prompt_token, corruption, profile)
                yield share_of(batch, rank(), world_size()) if world_size() > 1 else batch


def suitable_steps(n_people: int) -> int:
    """How long to train. A larger sample holds rarer routines, but their number grows far slower than it does."""
    return int(np.clip(400 * (n_people / 5000) ** 0.25, 120, 1000))
