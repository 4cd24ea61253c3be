# Builds an issue as a draft pull request, once a maintainer has read it and added the label `build`.
# Copy it to .github/workflows/. In the repository's settings, allow Actions to create pull requests.
name: Feature

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  feature:
    if: github.event.label.name == 'build'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    concurrency: feature-${{ github.event.issue.number }}
    permissions:
      contents: write
      issues: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install tallyrun and its sandbox
        env:
          SOURCE: ${{ vars.TALLYRUN_REPOSITORY }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "git+$GITHUB_SERVER_URL/${SOURCE:?Set the variable TALLYRUN_REPOSITORY}@v0.3.0"
      - name: Build
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
          ISSUE: ${{ github.event.issue.number }}
        run: tallyrun run feature "#$ISSUE" -i pr=true --usd 5
