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
  gpu:
    description: The node's GPU, such as H100 or sm_90.
    default: ""
  driver:
    description: The version of the node's NVIDIA driver, such as 535.183.01.
    default: ""
  baseline:
    description: A baseline file. Only findings that it does not list fail the step.
    default: ""
  fail-on:
    description: error, warning or never. The default is the config's, or error.
    default: ""
  fail-on-unchecked:
    description: essential, any or never. The default is the config's, or essential.
    default: ""
  args:
    description: Further arguments of `depcheck scan`, one a line.
    default: ""
  cache-dir:
    description: A folder for depcheck's cache, to be carried between runs with actions/cache.
    default: ""
  python:
    description: The Python, 3.10 or later, that runs depcheck. It need not be the target's.
    default: python3

outputs:
  exit-code:
    description: 0 when the scan passed, 1 when it has findings, and 2 when it could not check.
    value: ${{ steps.scan.outputs.exit-code }}
  sarif:
    description: The path of the SARIF report. It is empty when the scan stopped before it had a report.
    value: ${{ steps.scan.outputs.sarif }}
  html:
    description: The path of the HTML report, or empty.
    value: ${{ steps.scan.outputs.html }}
  json:
    description: The path of the JSON report, or empty.
    value: ${{ steps.scan.outputs.json }}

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
      # Inputs travel as variables, so that none is ever read as shell code. depcheck expands the job's variables in
      # launch scripts and requirements files, so ours have a prefix, and are not passed on.
      env:
        DEPCHECK_INPUT_TARGET: ${{ inputs.target }}
        DEPCHECK_INPUT_IMAGE: ${{ inputs.image }}
        DEPCHECK_INPUT_REQUIREMENTS: ${{ inputs.requirements }}
        DEPCHECK_INPUT_LAUNCH: ${{ inputs.launch }}
        DEPCHECK_INPUT_GPU: ${{ inputs.gpu }}
        DEPCHECK_INPUT_DRIVER: ${{ inputs.driver }}
        DEPCHECK_INPUT_BASELINE: ${{ inputs.baseline }}
        DEPCHECK_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        DEPCHECK_INPUT_FAIL_ON_UNCHECKED: ${{ inputs.fail-on-unchecked }}
        DEPCHECK_INPUT_CACHE_DIR: ${{ inputs.cache-dir }}
        DEPCHECK_INPUT_ARGS: ${{ inputs.args }}
      run: |
        export -n "${!DEPCHECK_INPUT_@}"
        depcheck_reports=$(mktemp -d "$RUNNER_TEMP/depcheck-reports.XXXXXX")
        depcheck_scan=("$RUNNER_TEMP/depcheck/bin/depcheck" scan --color always --report github=-)
        for depcheck_format in sarif html json markdown; do
          depcheck_scan+=(--report "$depcheck_format=$depcheck_reports/depcheck.$depcheck_format")
        done

        add() { depcheck_scan+=(${2:+"$1$2"}); }
        add_lines() { while read -r depcheck_line; do add "$1" "$depcheck_line"; done <<< "$2"; }
        add_lines --requirement= "$DEPCHECK_INPUT_REQUIREMENTS"
        add_lines "" "$DEPCHECK_INPUT_ARGS"
        add --launch= "$DEPCHECK_INPUT_LAUNCH"
        add --gpu= "$DEPCHECK_INPUT_GPU"
        add --driver= "$DEPCHECK_INPUT_DRIVER"
        add --baseline= "$DEPCHECK_INPUT_BASELINE"
        add --fail-on= "$DEPCHECK_INPUT_FAIL_ON"
        add --fail-on-unchecked= "$DEPCHECK_INPUT_FAIL_ON_UNCHECKED"
        add --cache-dir= "$DEPCHECK_INPUT_CACHE_DIR"
        add "" "$DEPCHECK_INPUT_TARGET"

        depcheck_code=0
        if [ -n "$DEPCHECK_INPUT_IMAGE" ]; then
          docker save "$DEPCHECK_INPUT_IMAGE" | "${depcheck_scan[@]}" - || depcheck_code=$?
        else
          "${depcheck_scan[@]}" || depcheck_code=$?
        fi

        echo "exit-code=$depcheck_code" >> "$GITHUB_OUTPUT"
        if [ -f "$depcheck_reports/depcheck.json" ]; then
          for depcheck_format in sarif html json; do
            echo "$depcheck_format=$depcheck_reports/depcheck.$depcheck_format" >> "$GITHUB_OUTPUT"
          done
          cat "$depcheck_reports/depcheck.markdown" >> "${GITHUB_STEP_SUMMARY:-/dev/null}"
        else
          echo "::error title=depcheck%3A could not check::The scan stopped with no verdict. The log above says why."
        fi
        exit "$depcheck_code"
