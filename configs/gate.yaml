# A gate that the example model passes. predictions.parquet is synthetic: see make_predictions.py.
name: fraud-example
data: predictions.parquet
columns: {label: label, prediction: prediction, score: score}
segments:
  - country
  - [country, device]
checks:
  - {metric: rows, min: 1000}
  - {metric: recall, min: 0.85}
  - {metric: precision, min: 0.75}
  - {metric: roc_auc, min: 0.95}
  - {metric: recall, by: country, min: 0.75, evidence: significant}
