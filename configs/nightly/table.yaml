# How to read the synthetic table that make_table.py writes. Both gates extend this file.
data: scores.parquet
columns: {score: score}
cutoff: 0.5
runbook: https://example.com/runbooks/fraud
