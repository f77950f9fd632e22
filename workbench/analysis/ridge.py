"""Cross-validated linear readouts, whose ridge penalty is chosen inside each fold."""

import numpy as np

FEWEST_EPISODES = 20

_FOLDS = 5  # of cross-validation, split by episode
_PENALTIES = (1e-5, 1e-3, 1e-2, 1e-1, 1.0, 1e3)  # on standardised features, for each row
_CONSTANT = 1e-6  # a float32 feature that varies by less of its size varies by rounding alone


def fold_of(episode: np.ndarray) -> np.ndarray:
    """Return the fold [row] in which each row is tested. `episode` [row] counts from 0.

    Episodes are dealt out at random, because a task may take its condition from the seed.
    """
    return np.asarray(
        np.random.default_rng(0).permutation(episode.max(initial=0) + 1)[episode] % _FOLDS
    )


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
    judged = [folds.errors_without(fold, (fold + 1) % _FOLDS) for fold in range(_FOLDS)]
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
        self._count = features.shape[1]
        self._offset = targets.mean(axis=0)
        self._features, self._targets = features, targets - self._offset
        self.rows = [fold == number for number in range(_FOLDS)]
        sums, products = [], []
        for rows in self.rows:
            both = np.hstack([features[rows], self._targets[rows]], dtype=float)
            sums.append(both.sum(axis=0))
            products.append(both.T @ both)
        self._sums, self._products = np.array(sums), np.array(products)

    def errors_without(self, first: int, second: int) -> np.ndarray:
        """Fit the other folds, and return the squared errors [these two, penalty, target]."""
        mean, covariance = self._moments(first, second)
        weights = np.hstack([self._weights(covariance, penalty) for penalty in _PENALTIES])
        errors = []
        for rows in (self.rows[first], self.rows[second]):
            fitted = (self._features[rows] - mean[: self._count]) @ weights
            fitted = fitted.reshape(len(fitted), len(_PENALTIES), -1) + mean[self._count :]
            errors.append(((fitted - self._targets[rows, None]) ** 2).sum(axis=0))
        return np.array(errors)

    def predict_all(self, left_out: int, penalties: np.ndarray) -> np.ndarray:
        """Return [row, target] from a fit without one fold. `penalties` [target] are indices."""
        mean, covariance = self._moments(left_out)
        weights = np.zeros((self._count, len(penalties)))
        for index in np.unique(penalties):
            has_penalty = penalties == index
            weights[:, has_penalty] = self._weights(covariance, _PENALTIES[index])[:, has_penalty]
        bias = mean[self._count :] + self._offset - mean[: self._count] @ weights
        return np.asarray(self._features @ weights.astype(self._features.dtype) + bias)

    def _moments(self, *left_out: int) -> tuple[np.ndarray, np.ndarray]:
        kept = [fold for fold in range(_FOLDS) if fold not in left_out]
        rows = sum(self.rows[fold].sum() for fold in kept)
        mean = self._sums[kept].sum(axis=0) / rows
        return mean, self._products[kept].sum(axis=0) / rows - np.outer(mean, mean)

    def _weights(self, covariance: np.ndarray, penalty: float) -> np.ndarray:
        from scipy.linalg import cho_factor, cho_solve

        of_features, with_targets = np.hsplit(covariance[: self._count], [self._count])
        factor = cho_factor(of_features + penalty * np.eye(self._count), check_finite=False)
        return np.asarray(cho_solve(factor, with_targets, check_finite=False))


def _standardise(features: np.ndarray) -> np.ndarray:
    """Return z-scored features, with at least one column and no more columns than rows.

    Constant columns are dropped, and wide features are rotated, which leaves the fit the same.
    """
    deviation, mean = features.std(axis=0, dtype=float), features.mean(axis=0, dtype=float)
    varies = deviation > _CONSTANT * np.abs(mean)
    if not varies.any():
        return np.zeros((len(features), 1), np.float32)
    standard = features[:, varies] - mean[varies].astype(np.result_type(features, np.float32))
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
