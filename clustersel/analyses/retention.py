"""The retention analysis, ending with its report."""

from clustersel.analyses import ending_with_report
from clustersel.retention import pipeline
from clustersel.store.datasets import as_dataset

scan_and_report = ending_with_report(pipeline.run_retention)
run_retention = as_dataset(scan_and_report)
