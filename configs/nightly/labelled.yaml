# Judges the day whose labels have just become complete, a week after the model scored it.
extends: table.yaml
name: fraud-labelled
columns: {label: is_fraud}
window: {column: day, last: 1d, lag: 7d}
baseline: {recent: 7}
expect:
  country: {present: [US, BR, DE, IN, FR, NO]}
evidence: significant
checks:
  - {metric: rows, min: 3000}
  - {name: floor, metric: recall, by: country, min: 0.65}
  - {name: sudden fall, metric: recall, by: country, max_regression: 0.05}
