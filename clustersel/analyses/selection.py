"""The selection analysis, ending with its report."""

from clustersel.analyses import ending_with_report
from clustersel.selection import pipeline
from clustersel.store.datasets import as_dataset

test_and_report = ending_with_report(pipeline.run_selection)
run_selection = as_dataset(test_and_report)
