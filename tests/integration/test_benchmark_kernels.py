import pytest

from benchmarks.kernels import CASES
from cujit import cuda


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_output_matches_numpy(case):
    problem = case.make(case.small)
    expected = case.expected(*problem.arguments)
    case.kernel(cuda)[problem.grid, problem.block](*problem.arguments)
    case.check("cujit", problem.arguments[-1], expected)
