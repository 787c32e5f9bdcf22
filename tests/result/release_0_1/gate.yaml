name: nightly
runbook: https://example.org/runbook
data: rows.csv
columns: {label: y, prediction: p, score: score, weight: w}
bins: {age: [30, 50]}
window: {column: day, last: 2d}
expect: {country: {present: [NO, US]}}
baseline: {prediction: old}
costs: [{actual: 1, predicted: 0, cost: 5}]
checks:
  - {name: floor, metric: recall, by: country, min: 0.95}
  - {metric: precision, by: age, min: 0.3, max_gap: 0.9, evidence: significant}
  - {metric: roc_auc, min: 0.7}
  - {metric: f1, max_regression: 0.2}
  - {metric: cost, max: 3}
waivers:
  - {check: floor, segment: {country: NO}, until: 2027-03-01, reason: retraining}
