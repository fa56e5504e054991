name: depcheck
description: Find what will break in a Python environment, image or requirements set, without running any of it.
branding:
  icon: link
  color: red

inputs:
  target:
    description: A prefix, virtual environment, root file system or image archive.
    default: ""
  image:
    description: An image in the runner's Docker daemon, instead of a target.
    default: ""
  requirements:
    description: Requirements or lock files, one a line, checked as one set.
    default: ""
  launch:
    description: The command that will be launched.
    default: ""
  baseline:
    description: A baseline file. Only findings that it does not list fail the step.
    default: ""
  fail-on:
    description: error, warning or never. The default is the config's, or error.
    default: ""
  args:
    description: Further arguments of `depcheck scan`, one a line.
    default: ""
  python:
    description: The Python, 3.10 or later, that runs depcheck. It need not be the target's.
    default: python3

outputs:
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.scan.outputs.reports }}/depcheck.sarif
  html:
    description: The path of the HTML report.
    value: ${{ steps.scan.outputs.reports }}/depcheck.html
  json:
    description: The path of the JSON report.
    value: ${{ steps.scan.outputs.reports }}/depcheck.json

runs:
  using: composite
  steps:
    - name: Install depcheck, apart from what it scans
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        if [ ! -x "$RUNNER_TEMP/depcheck/bin/depcheck" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/depcheck"
          "$RUNNER_TEMP/depcheck/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        fi

    - name: Scan
      id: scan
      shell: bash
      # Inputs travel as variables, so that none is ever read as shell code.
      env:
        TARGET: ${{ inputs.target }}
        IMAGE: ${{ inputs.image }}
        REQUIREMENTS: ${{ inputs.requirements }}
        LAUNCH: ${{ inputs.launch }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGS: ${{ inputs.args }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/depcheck-reports.XXXXXX")
        echo "reports=$reports" >> "$GITHUB_OUTPUT"
        scan=("$RUNNER_TEMP/depcheck/bin/depcheck" scan --color always --report github=-)
        for format in sarif html json; do scan+=(--report "$format=$reports/depcheck.$format"); done
        while read -r file; do scan+=(${file:+--requirement "$file"}); done <<< "$REQUIREMENTS"
        while read -r argument; do scan+=(${argument:+"$argument"}); done <<< "$ARGS"
        scan+=(${LAUNCH:+"--launch=$LAUNCH"} ${BASELINE:+"--baseline=$BASELINE"} ${FAIL_ON:+"--fail-on=$FAIL_ON"})
        scan+=(${TARGET:+"$TARGET"})
        if [ -n "$IMAGE" ]; then
          docker save "$IMAGE" | "${scan[@]}" -
        else
          "${scan[@]}"
        fi
