"""An intervention takes its arguments in the forms that a notebook has them."""

import numpy as np
import pytest

from workbench import Clamp, Cut, Force, Forget, Patch, Steer, WorkbenchError


@pytest.mark.parametrize(
    ("loose", "strict"),
    [
        (Clamp(3), Clamp((3,))),
        (Clamp([3, 4]), Clamp((3, 4))),
        (Clamp(range(2)), Clamp((0, 1))),
        (Clamp([3, 3]), Clamp((3,))),
        (Clamp(np.int64(3), np.int32(1), value=np.float32(0.5)), Clamp((3,), 1, value=0.5)),
        (Patch(np.array([3, 4]), donor=np.int64(7)), Patch((3, 4), donor=7)),
        (Cut(np.array(3), np.int64(4)), Cut((3,), 4)),
        (Forget(np.int64(1), np.int64(2)), Forget(1, 2)),
        (Force(2), Force((2,))),
        (Force(np.array([0.0, 0.5])), Force((0.0, 0.5))),
        (Steer(np.array([1.0, 0.0]), np.int64(1)), Steer((1.0, 0.0), 1)),
    ],
    ids=repr,
)
def test_a_loose_form_is_the_same_value_as_the_tuple_form(loose, strict):
    assert {loose: repr(loose)} == {strict: repr(strict)}


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (Clamp, ["h3"], "A neuron must be a whole number, not 'h3'"),
        (Clamp, [[1.5]], "A neuron must be a whole number, not 1.5"),
        (Clamp, [None], "A neuron must be a whole number, not None"),
        (Clamp, [np.array([True, False])], "A neuron must be a whole number, not True"),
        (Clamp, [np.zeros((2, 2), int)], r"A neuron must be a whole number, not \[0, 0\]"),
        (Clamp, [3, 0, None, "mean"], "value must be a number, not 'mean'"),
        (Forget, [None], "first_step must be a whole number, not None"),
        (Forget, [0, np.inf], "last_step must be a whole number, not inf"),
        (Cut, [3, [4]], r"receiver must be a whole number, not \[4\]"),
        (Force, ["left"], "action must be a number, not 'left'"),
        (Steer, ["speed", "a lot"], "amount must be a number, not 'a lot'"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(kind, arguments, cause):
    with pytest.raises(WorkbenchError, match=cause):
        kind(*arguments)
