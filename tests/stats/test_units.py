import numpy as np
import pytest

from governor.stats.paired import Sample, count_units
from governor.stats.units import Grouping

CODES = np.random.default_rng(0).integers(-20, 20, 300)


@pytest.mark.parametrize("codes", [CODES, np.sort(CODES), np.roll(np.sort(CODES), 77), CODES[:1], CODES[:0]])
def test_units_are_counted_in_the_order_of_their_codes_wherever_their_rows_lie(codes):
    values = np.random.default_rng(1).normal(size=(2, len(codes)))
    grouping, distinct = Grouping(codes), sorted(set(codes))
    assert grouping.ranks.tolist() == [distinct.index(code) for code in codes]
    assert grouping.sizes.tolist() == [np.sum(codes == code) for code in distinct]
    sums = [[line[codes == code].sum() for code in distinct] for line in values]
    np.testing.assert_allclose(grouping.sums(values), sums)


def test_a_sample_takes_no_grouping_of_other_units():
    scores, known = np.zeros((1, 300)), Grouping(CODES)
    assert Sample(scores, scores, CODES, known=known).grouping is known
    assert count_units(Sample(scores, scores, CODES % 2, known=known)) == 2
