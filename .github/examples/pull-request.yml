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
      # This checks out the pull request merged into main. The first parent of that merge is the
      # main to compare with. The event's base.sha can be older.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      # Each model gets an environment of its own, so that neither runs on the other's libraries.
      - name: Predict with the main branch
        run: |
          git worktree add --detach "$RUNNER_TEMP/main-branch" 'HEAD^1'
          cd "$RUNNER_TEMP/main-branch"
          python -m venv "$RUNNER_TEMP/main-venv"
          "$RUNNER_TEMP/main-venv/bin/python" -m pip install -r requirements.txt
          "$RUNNER_TEMP/main-venv/bin/python" predict.py "$RUNNER_TEMP/main.parquet"
      - name: Predict with the pull request
        run: |
          python -m venv "$RUNNER_TEMP/candidate-venv"
          "$RUNNER_TEMP/candidate-venv/bin/python" -m pip install -r requirements.txt
          "$RUNNER_TEMP/candidate-venv/bin/python" predict.py "$RUNNER_TEMP/candidate.parquet"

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
