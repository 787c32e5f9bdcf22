# A gate that the example model fails: it beats the champion overall, but has a blind spot.
name: fraud-example-strict
runbook: https://example.com/runbooks/fraud
data: predictions.parquet
columns: {label: label, prediction: prediction}
baseline: {prediction: champion}
bins:
  age: [25, 45, 65]
checks:
  - {metric: recall, min: 0.85}
  - {metric: precision, min: 0.75}
  - {metric: f1, max_regression: 0.01}
  - {metric: recall, by: [country, device], min: 0.8, evidence: significant}
  - {metric: false_positive_rate, by: age, max_gap: 0.1}
