name: tallyrun review
description: Reviews a pull request for correctness, types, tests and security, and runs none of its code.

inputs:
  anthropic-api-key:
    description: The key that pays for the review.
    required: true
  target:
    description: A pull request as "#12", a range A..B, or a base. By default, the event's pull request.
    default: ""
  post:
    description: Post the review as a comment. This needs the permission pull-requests write.
    default: "false"
  gate:
    description: Fail on a serious finding.
    default: "true"
  usd:
    description: The most that the review may cost, in dollars.
    default: "5"
  notes:
    description: What the reviewers should know.
    default: ""
  github-token:
    description: For reading the pull request, and for the comment.
    default: ${{ github.token }}

outputs:
  sarif:
    description: The path of review.sarif. Empty if the review did not get that far.
    value: ${{ steps.review.outputs.sarif }}
  exit-code:
    description: 0 passed, 1 a serious finding, 2 bad input, 3 incomplete, 4 paused.
    value: ${{ steps.review.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false

    # Away from the checkout, whose files could pose as Python's own modules.
    - name: Install tallyrun
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv tallyrun
        tallyrun/bin/pip install --quiet -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    # Values come as variables, so that none can become part of the script.
    - id: review
      name: Review
      shell: bash
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        GH_TOKEN: ${{ inputs.github-token }}
        TARGET: ${{ inputs.target }}
        NUMBER: ${{ github.event.pull_request.number }}
        POST: ${{ inputs.post }}
        GATE: ${{ inputs.gate }}
        USD: ${{ inputs.usd }}
        NOTES: ${{ inputs.notes }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/review.XXXXXX")
        code=0
        printf %s "$NOTES" | "$RUNNER_TEMP/tallyrun/bin/tallyrun" run review --usd "$USD" --out "$folder" \
          -i "post=$POST" -i "gate=$GATE" -i notes=@- -- "${TARGET:-${NUMBER:+#$NUMBER}}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [ -f "$folder/review.sarif" ]; then echo "sarif=$folder/review.sarif" >>"$GITHUB_OUTPUT"; fi
        exit "$code"
