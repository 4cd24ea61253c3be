# Reviews pull requests, those from forks too. Copy it to .github/workflows/.
#
# This event has your secrets. It is safe because the job checks out only your own branch, and
# tallyrun runs nothing from the pull request. Add no step that checks out or runs its code.
name: Review

on:
  pull_request_target:
    types: [opened, synchronize, reopened, labeled]

permissions: {}

jobs:
  review:
    # A stranger cannot spend your money: for a fork, a maintainer adds the label `review` each time.
    if: >-
      github.event.label.name == 'review' ||
      (github.event.action != 'labeled' && github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: write
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TALLYRUN_REPOSITORY }}
          ref: v0.3.0
          path: .tallyrun-action
          persist-credentials: false
      - id: review
        uses: ./.tallyrun-action
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          post: true
          usd: 2
      # Without code scanning, remove this step and `security-events`.
      - if: ${{ !cancelled() && steps.review.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.review.outputs.sarif }}
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
