"""From a pruned network to a short formula: each spline becomes the plain shapes that fit it best."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from so101_description import Array
from so101_learning.training.kan import EXACT, LOAD, SPEED, Kan

# Shapes of speed v and load L, by their text. `w` is a formula's one width, rad/s. There is no L²: a joint sees a
# narrow range of loads, and a parabola through those goes negative outside it.
_SHAPES: dict[str, tuple[int, Callable[[Array, float], Array]]] = {
    "v": (SPEED, lambda v, w: v),
    "v²": (SPEED, lambda v, w: v**2),
    "exp(-v/{w})": (SPEED, lambda v, w: np.exp(-v / w)),
    "exp(-(v/{w})²)": (SPEED, lambda v, w: np.exp(-((v / w) ** 2))),
    "L": (LOAD, lambda load, w: load),
    "|L|": (LOAD, lambda load, w: np.abs(load)),
}
_WIDTHS = (0.04, 0.05, 0.065, 0.08, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.4)  # rad/s
_PRICE = 1.12  # factor by which a term must cut the squared error; a product costs half as much again
_OUTLIER = 5.0  # times the network's median error
MOST_TERMS = 6

Term = tuple[str, ...]  # shapes that are multiplied; none for a constant
_ALWAYS: tuple[Term, ...] = ((), ("v",))  # a motor has back-EMF


def _columns(terms: list[Term], width: float, inputs: Array) -> Array:
    ones = np.ones(inputs.shape[1])
    shapes = {
        name: shape(inputs[k], width) for name, (k, shape) in _SHAPES.items() if any(name in term for term in terms)
    }
    return np.transpose([np.prod([ones, *(shapes[name] for name in term)], axis=0) for term in terms])


@dataclass(frozen=True)
class Formula:
    terms: list[Term]
    factors: Array
    width: float

    def __call__(self, inputs: Array) -> Array:
        return _columns(self.terms, self.width, inputs) @ self.factors

    def __str__(self) -> str:
        parts = ["·".join([f"{factor:.3g}", *term]) for factor, term in zip(self.factors, self.terms, strict=True)]
        return " + ".join(parts).replace("+ -", "- ").format(w=f"{self.width:.2g}")


def _best(terms: list[Term], fixed: int, counts: range, inputs: Array, wanted: Array) -> Formula:
    """The first `fixed` terms, and the best choice of the others and of the width. Each must pay for its place."""
    best, least = Formula([], np.zeros(0), 0.0), np.inf
    for width in _WIDTHS:
        columns = _columns(terms, width, inputs)
        sizes = np.maximum(np.linalg.norm(columns, axis=0), 1e-12)
        gram, moments = (columns / sizes).T @ (columns / sizes) + 1e-9 * np.eye(len(terms)), wanted @ columns / sizes
        for count in counts:
            sets = np.array([(*range(fixed), *more) for more in combinations(range(fixed, len(terms)), count)])
            factors = np.linalg.solve(gram[sets[:, :, None], sets[:, None]], moments[sets][..., None])[..., 0]
            errors = (wanted @ wanted - (factors * moments[sets]).sum(axis=1)) / len(wanted) + EXACT * wanted.var()
            costs = errors * _PRICE ** (count + np.array([len(term) > 1 for term in terms])[sets].sum(axis=1) / 2)
            if costs[k := int(costs.argmin())] < least:
                best, least = Formula([terms[at] for at in sets[k]], factors[k] / sizes[sets[k]], width), costs[k]
    return best


def _edge_terms(k: int, values: Array, inputs: Array) -> list[Term]:
    """A constant, and the two shapes that are most like this spline of input `k`."""
    shapes: list[Term] = [(name,) for name, (source, _) in _SHAPES.items() if source == k]
    return _best([(), *shapes], 1, range(2, 3), inputs, values).terms


def discover(inputs: Array, friction: Array, seed: int = 0) -> Formula:
    """The law behind friction (n,), from speeds and loads (2, n)."""
    network, found = Kan(inputs, friction, seed), set()
    for node in network.edges():
        found |= {sum(parts, ()) for parts in product(*(_edge_terms(k, values, inputs) for k, values in node.items()))}
    others = sorted(found - set(_ALWAYS), key=lambda term: (len(term), list(map(list(_SHAPES).index, term))))
    # A link that crosses the gears' play leaves samples that say nothing of friction.
    misses = np.abs(network.misses())
    kept, most = misses <= _OUTLIER * np.median(misses), min(len(others), MOST_TERMS - len(_ALWAYS))
    return _best([*_ALWAYS, *others], len(_ALWAYS), range(most + 1), inputs[:, kept], friction[kept])
