# Judges yesterday, which has no labels yet, by how often the model raises a flag.
extends: table.yaml
name: fraud-unlabelled
window: {column: day, last: 1d}
baseline: {recent: 7}
evidence: significant
checks:
  - {metric: rows, min: 3000}
  - {name: flag rate, metric: selection_rate, by: country, max_change: 0.03}
