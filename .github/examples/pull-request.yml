# Compares a pull request's model with the main branch's. Copy it to .github/workflows/, and replace
# OWNER/cmgate@REF with the repository and commit that you take cmgate from.
#
# predict.py stands for your own script: it scores a fixed test set and writes a table with an id,
# the label and the prediction. With `columns.id` in gate.yaml, the two are compared row by row.
name: Model quality

on:
  pull_request:
    branches: [main]

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: main-branch
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Predict with the main branch
        working-directory: main-branch
        run: |
          pip install -r requirements.txt
          python predict.py "$RUNNER_TEMP/main.parquet"
      - name: Predict with the pull request
        run: |
          pip install -r requirements.txt
          python predict.py "$RUNNER_TEMP/candidate.parquet"

      - id: gate
        # Also after a failed prediction, so that the comment stops showing an earlier pass.
        if: ${{ !cancelled() }}
        uses: OWNER/cmgate@REF
        with:
          config: gate.yaml
          data: ${{ runner.temp }}/candidate.parquet
          baseline: ${{ runner.temp }}/main.parquet
          comment: true

      - if: ${{ !cancelled() && steps.gate.outputs.directory }}
        uses: actions/upload-artifact@v6
        with:
          name: model-quality
          path: ${{ steps.gate.outputs.directory }}
