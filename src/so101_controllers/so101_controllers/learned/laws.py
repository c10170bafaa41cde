"""What `so101 train lagrangian` and `so101 train friction` have found, laid over a profile's physical model."""

import logging
from typing import NamedTuple

import numpy as np

from so101_controllers.figures import JointModel, PhysicalModel
from so101_controllers.learned.weights import NoWeights, Weights, load_weights, weights_path
from so101_controllers.model.lagrangian import NO_NETWORK, SHAPE
from so101_controllers.model.model import JOINT_FIGURES, Model, physical_model
from so101_controllers.profile import Profile
from so101_description import Array, ServoSettings

FILED_RATE = 100.0  # Hz. Laws hold at every rate; they are tried at this one, and filed under it.


class Laws(NamedTuple):
    physical: PhysicalModel
    network: Array = NO_NETWORK  # as `model.lagrangian` reads it

    @property
    def figures(self) -> Array:
        """Shape (5, JOINT_FIGURES)."""
        return np.array([[getattr(joint, name) for name in JOINT_FIGURES] for joint in self.physical.joints])

    def with_figures(self, figures: Array) -> "Laws":
        joints = tuple(
            JointModel(log_delay=joint.log_delay, **dict(zip(JOINT_FIGURES, row, strict=True)))
            for joint, row in zip(self.physical.joints, figures.tolist(), strict=True)
        )
        return self._replace(physical=self.physical.model_copy(update={"joints": joints}))

    def with_links(self, network: Array, tool_mass: float) -> "Laws":
        physical = PhysicalModel.model_validate(dict(self.physical) | {"tool_mass": tool_mass})
        return Laws(physical, np.array(network, dtype=float, order="C").reshape(SHAPE))

    def model(self, settings: ServoSettings, voltage: float) -> Model:
        return physical_model(self.physical, settings, voltage)._replace(network=self.network)


def _lagrangian(laws: Laws, weights: Weights) -> Laws:
    return laws.with_figures(weights["figures"]).with_links(weights["network"], float(weights["tool_mass"]))


def _friction(laws: Laws, weights: Weights) -> Laws:
    """A Lagrangian network that was trained later has brought friction figures of its own."""
    return laws.with_figures(weights["figures"]) if np.array_equal(weights["replaces"], laws.figures) else laws


_LAYERS = {"lagrangian": _lagrangian, "friction": _friction}


def load_laws(profile: Profile, kinds: tuple[str, ...] = tuple(_LAYERS)) -> Laws:
    """The profile's own model where nothing has been trained. A file that does not suit is named, and left out."""
    laws = Laws(profile.physical)
    for kind in kinds:
        if profile.folder is not None and (path := weights_path(profile.folder, kind, FILED_RATE)).exists():
            try:
                laws = _LAYERS[kind](laws, load_weights(profile, kind, FILED_RATE))
            except NoWeights as reason:
                logging.getLogger(__name__).warning("phys runs without its %s: %s", kind, reason)
            except (KeyError, TypeError, ValueError):
                logging.getLogger(__name__).warning("phys runs without its %s: %s is damaged", kind, path)
    return laws
