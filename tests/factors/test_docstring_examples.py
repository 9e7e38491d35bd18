import doctest

import pytest

from pixkin import ClusterTree, CorrespondenceAnalysis, OptimalFactorAnalysis
from pixkin.tree.cluster_tree import Node


@pytest.mark.parametrize("documented", [OptimalFactorAnalysis, CorrespondenceAnalysis, ClusterTree, Node])
def test_the_examples_in_docstrings_run_as_shown(documented):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(documented, globs={}):
        runner.run(example)
    assert runner.tries and not runner.failures
