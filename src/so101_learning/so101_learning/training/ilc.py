"""One update of `ilc` or `ilcmpc` from recorded runs."""

import numpy as np

from so101_controllers.learned import repeats
from so101_controllers.learned.weights import NoWeights, load_weights, save_weights, weights_path
from so101_description import So101Error
from so101_learning.logs.log import bridged
from so101_learning.training.request import Outcome, Request

_BASES = {"ilc": "pi", "ilcmpc": "mpc"}


def train(request: Request) -> Outcome:
    """Each motion learns once, from its last log. Every log is taken to have run with the correction now stored."""
    logs, profile, controller, rate_hz = request.logs, request.profile, request.controller, request.rate_hz
    if controller not in _BASES:
        raise So101Error(f"--controller must be {' or '.join(_BASES)}, not '{controller}'")
    assert profile.folder is not None
    notes = []
    try:
        lessons = repeats.from_weights(load_weights(profile, controller, rate_hz))
    except NoWeights as reason:
        lessons = []
        if weights_path(profile.folder, controller, rate_hz).exists():
            notes.append(f"Starting afresh: {reason}")

    taught: list[repeats.Lesson] = []
    for log in reversed(logs):
        if log.target is None:
            raise So101Error(f"{log.name}: {controller} learns from the error to the targets, and this log has none")
        if log.controller not in (None, controller, _BASES[controller]):
            raise So101Error(f"{log.name} was run by {log.controller}, whose errors say nothing of {controller}'s")
        targets = np.array(log.target, order="C")
        began = repeats.onset(log.time, targets)
        if began is not None and any(
            lesson.start_in(log.time, targets, began - repeats.LEAD_IN) is not None for lesson in taught
        ):
            notes.append(f"{log.name} is left out: a later log has the same motion.")
            continue
        errors = (targets - bridged(log.time, log.position))[:, :5]
        if (lesson := repeats.learn_run(lessons, log.time, targets, errors)) is None:
            raise So101Error(f"{log.name}: the targets hardly move")
        taught.append(lesson)
        state = "learning goes on" if lesson.gain.any() else "learning has stopped, since the error grew"
        notes.append(f"{log.name}: {1000 * np.sqrt(np.mean(errors**2)):.2f} mrad RMS; {state}.")
    path = save_weights(profile, controller, rate_hz, repeats.to_weights(lessons))
    return Outcome(True, "\n".join(notes), path, {"motions": len(lessons)})
