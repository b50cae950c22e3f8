import numpy as np
import pytest

from harda.data.numbers import only_numbers


def test_whole_numbers_stay_exact():
    stamps, values = only_numbers(b"1700000000123456789;0,5\r\n1700000000123456790;NaN", 2, ";", ",")
    assert stamps.tolist() == [1700000000123456789, 1700000000123456790]
    np.testing.assert_array_equal(values, [0.5, np.nan])


@pytest.mark.parametrize("line", [b"", b"3", b"3,", b"3,4,5", b"3,0x10", b"3,true", b'3,"4"', b"3,12:30:00"])
def test_any_other_line_is_left_to_a_forgiving_parser(line):
    assert only_numbers(b"1,2\n%s\n5,6\n" % line, 2, ",") is None


def test_whole_numbers_can_be_read_as_floats():
    (column,) = only_numbers(b"1\n2\n", 1, ",", as_floats=True)
    assert column.dtype == float
    assert column.tolist() == [1, 2]
