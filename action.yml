name: cmgate
description: Judge a table of predictions against a YAML gate, overall and per segment.
branding:
  icon: grid
  color: blue

inputs:
  config:
    description: The gate file.
    required: true
  data:
    description: Files, folders, globs or cloud addresses, one a line. By default, the gate's own.
    default: ""
  baseline:
    description: A table or a saved result to compare with.
    default: ""
  args:
    description: More flags for `cmgate check`, quoted as in a shell. Nothing is expanded.
    default: ""
  reports:
    description: The endings of the reports to write besides json and md.
    default: html xml
  comment:
    description: Whether to keep one pull request comment up to date.
    default: "false"
  comment-key:
    description: Tells apart the comments of several gates. By default, the gate file's path.
    default: ""
  github-token:
    description: Used only for the comment. It needs the permission to write pull requests.
    default: ${{ github.token }}
  working-directory:
    description: The folder that paths are relative to.
    default: .
  extras:
    description: Extras to install, such as delta.
    default: ""
  python-version:
    description: The Python that runs cmgate. The job's own Python is left as it is.
    default: "3.13"

outputs:
  status:
    description: pass, warn, fail or error.
    value: ${{ steps.check.outputs.status || 'error' }}
  exit-code:
    description: The exit code of `cmgate check`.
    value: ${{ steps.check.outputs.exit-code || '4' }}
  directory:
    description: The folder that holds all the reports.
    value: ${{ steps.check.outputs.directory }}
  json:
    description: The path of the result.
    value: ${{ steps.check.outputs.json }}
  markdown:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.markdown }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.check.outputs.html }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.check.outputs.junit }}

# Inputs reach the scripts through the environment, so that none can become a command.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install cmgate
      shell: bash
      env:
        BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        source "$GITHUB_ACTION_PATH/.github/action/libpython.sh"
        venv=$RUNNER_TEMP/cmgate-venv
        python=$venv/bin/python
        if [ "$RUNNER_OS" = Windows ]; then python=$venv/Scripts/python.exe; fi
        cd "$GITHUB_ACTION_PATH"
        [ -x "$python" ] || "$BASE_PYTHON" -m venv "$venv"
        "$python" -m pip install --quiet --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - id: check
      name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_DATA: ${{ inputs.data }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: |
        source "$GITHUB_ACTION_PATH/.github/action/libpython.sh"
        "$PYTHON" "$GITHUB_ACTION_PATH/.github/action/check.py"

    - id: comment
      name: Update the pull request's comment
      if: ${{ always() && inputs.comment == 'true' }}
      shell: bash
      env:
        BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        REPORT: ${{ steps.check.outputs.markdown }}
        COMMENT_KEY: ${{ inputs.comment-key || inputs.config }}
        COMMENT_FOLDER: ${{ inputs.working-directory }}
        TOKEN: ${{ inputs.github-token }}
      run: |
        source "$GITHUB_ACTION_PATH/.github/action/libpython.sh"
        "${BASE_PYTHON:-python3}" "$GITHUB_ACTION_PATH/.github/action/comment.py"
