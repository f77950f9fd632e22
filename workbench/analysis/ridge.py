"""Cross-validated linear readouts, whose ridge penalty is chosen inside each fold."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.blas import one_scipy_thread

FEWEST_EPISODES = 20

FOLDS = 5  # of cross-validation, split by episode
_PENALTIES = (1e-5, 1e-3, 1e-2, 1e-1, 1.0, 1e3)  # on standardised features, for each row
_CONSTANT = 1e-6  # a float32 feature that varies by less of its size varies by rounding alone


def fold_of(episode: np.ndarray) -> np.ndarray:
    """Return the fold [row] in which each row is tested. `episode` [row] counts from 0.

    Episodes are dealt out at random, because a task may take its condition from the seed.
    """
    return np.asarray(
        np.random.default_rng(0).permutation(episode.max(initial=0) + 1)[episode] % FOLDS
    )


@one_scipy_thread()
def predictions(
    features: np.ndarray, targets: np.ndarray, episode: np.ndarray, codes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Predict each row from a ridge regression on the folds that do not hold its episode.

    Args:
        features: [row, feature]
        targets: [row, target]. Each has a penalty of its own.
        episode: [row], counted from 0.
        codes: [row, column]: targets that are also classified, as categories counted from 0.

    Returns:
        The predictions [2, row, target], and for each of `codes` the probabilities of its
        categories [2, row, column, category]. The first of each pair is the test, and the second
        comes from a fit that included the row. All are NaN with fewer than `FEWEST_EPISODES`.
    """
    codes = np.zeros((len(targets), 0), int) if codes is None else codes
    categories = codes.max(initial=0) + 1
    predicted = np.full((2, *targets.shape), np.nan)
    probabilities = np.full((2, *codes.shape, categories), np.nan)
    if episode.max(initial=0) + 1 < FEWEST_EPISODES:
        return predicted, probabilities
    one_hot = np.eye(categories)[codes]
    columns = np.hstack([targets, one_hot.reshape(len(targets), -1)], dtype=float)
    folds = _Folds(_standardise(features), columns, fold_of(episode))
    # Folds k and k + 1 are left out together, and each then judges the penalties for the other.
    judged = [folds.errors_without(fold, (fold + 1) % FOLDS) for fold in range(FOLDS)]
    for fold, test in enumerate(folds.rows):
        errors = judged[fold][1] + judged[fold - 1][0]  # [penalty, column]
        of_categories = errors[:, targets.shape[1] :].reshape(len(errors), *one_hot.shape[1:])
        best = np.r_[
            errors[:, : targets.shape[1]].argmin(axis=0),
            np.repeat(of_categories.sum(axis=2).argmin(axis=0), categories),
        ]
        fitted = folds.predict_all(fold, best)
        scores = fitted[:, targets.shape[1] :].reshape(one_hot.shape)
        for side, rows in enumerate((test, folds.rows[fold - 1])):
            predicted[side, rows] = fitted[rows, : targets.shape[1]]
            for column, column_scores in enumerate(scores.swapaxes(0, 1)):
                known = column_scores[~test], one_hot[~test, column]
                probabilities[side, rows, column] = _classify(*known, column_scores[rows])
    return predicted, probabilities


class _Folds:
    """Each fold's sums and cross-products, from which any union of folds can be fitted."""

    def __init__(self, features: np.ndarray, targets: np.ndarray, fold: np.ndarray) -> None:
        self._count = count = features.shape[1]
        self._offset = targets.mean(axis=0)
        self._features, self._targets = features, targets - self._offset
        self.rows = [fold == number for number in range(FOLDS)]
        self._sums, self._products = [], []
        for rows in self.rows:
            both = np.hstack([features[rows], self._targets[rows]], dtype=float)
            self._sums.append(both.sum(axis=0))
            self._products.append((both.T @ both)[:count])
        # A wide network's matrices take tens of megabytes, so these two are used again and again.
        self._scatter = np.empty_like(self._products[0])
        self._factor = np.empty((count, count))

    def errors_without(self, first: int, second: int) -> np.ndarray:
        """Fit the other folds, and return the squared errors [these two, penalty, target]."""
        mean, fits = self._fit((first, second), _PENALTIES)
        weights = np.hstack(fits)
        errors = []
        for rows in (self.rows[first], self.rows[second]):
            fitted = (self._features[rows] - mean[: self._count]) @ weights
            fitted = fitted.reshape(len(fitted), len(_PENALTIES), -1) + mean[self._count :]
            errors.append(((fitted - self._targets[rows, None]) ** 2).sum(axis=0))
        return np.array(errors)

    def predict_all(self, left_out: int, penalties: np.ndarray) -> np.ndarray:
        """Return [row, target] from a fit without one fold. `penalties` [target] are indices."""
        used, place = np.unique(penalties, return_inverse=True)
        mean, fits = self._fit((left_out,), [_PENALTIES[index] for index in used])
        weights = np.array(fits)[place, :, np.arange(len(place))].T
        bias = mean[self._count :] + self._offset - mean[: self._count] @ weights
        return np.asarray(self._features @ weights.astype(self._features.dtype) + bias)

    def _fit(
        self, left_out: tuple[int, ...], penalties: Sequence[float]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the other folds' mean [feature and target], and weights for each penalty."""
        from scipy.linalg import cho_factor, cho_solve
        from scipy.linalg.blas import dger

        first, second, *rest = kept = [fold for fold in range(FOLDS) if fold not in left_out]
        count, rows = self._count, sum(self.rows[fold].sum() for fold in kept)
        mean = np.sum([self._sums[fold] for fold in kept], axis=0) / rows
        scatter = np.add(self._products[first], self._products[second], out=self._scatter)
        for fold in rest:
            scatter += self._products[fold]
        # Transposes are in LAPACK's order, so that it works in place.
        scatter = dger(-rows, mean, mean[:count], a=scatter.T, overwrite_a=True).T
        fits = []
        for penalty in penalties:
            self._factor[:] = scatter[:, :count]
            self._factor.flat[:: count + 1] += penalty * rows
            factor = cho_factor(self._factor.T, overwrite_a=True, check_finite=False)
            fits.append(cho_solve(factor, scatter[:, count:], check_finite=False))
        return mean, fits


def _standardise(features: np.ndarray) -> np.ndarray:
    """Return z-scored features, with at least one column and no more columns than rows.

    Constant columns are dropped, and wide features are rotated, which leaves the fit the same.
    """
    mean = features.mean(axis=0, dtype=float)
    standard = features - mean.astype(np.result_type(features, np.float32))
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard, dtype=float) / len(standard))
    varies = deviation > _CONSTANT * np.abs(mean)
    if not varies.any():
        return np.zeros((len(features), 1), np.float32)
    standard = standard if varies.all() else standard[:, varies]
    standard /= deviation[varies]
    if standard.shape[1] > len(standard):
        return np.asarray(np.linalg.qr(standard.T.astype(float), mode="r")).T
    return np.asarray(standard)


def _classify(scores: np.ndarray, one_hot: np.ndarray, new_scores: np.ndarray) -> np.ndarray:
    """Return probabilities [new row, category], by linear discriminant analysis of the scores."""
    from scipy.special import softmax

    counts = one_hot.sum(axis=0)
    means = one_hot.T @ scores / np.maximum(counts, 1)[:, None]
    within = scores - one_hot @ means
    floor = 1e-4 * scores.var(axis=0).mean() + 1e-12
    weights = np.linalg.solve(within.T @ within / len(scores) + floor * np.eye(len(means)), means.T)
    prior = np.log(counts, where=counts > 0, out=np.full(len(counts), -np.inf))
    logits = new_scores @ weights - (means * weights.T).sum(axis=1) / 2 + prior
    return np.asarray(softmax(logits, axis=1))
