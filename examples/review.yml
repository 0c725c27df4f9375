# A GitHub Actions workflow that reports what a pull request breaks, and what it brings in.
#
# It is safe for forks. The event is pull_request, so a fork's run has no secrets and a token
# that only reads, and that token is not left in the checkout. The pull request's code runs only
# in boxes, none of its text is put into a script, and the summary needs no right to write.
name: review
on: pull_request
permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      # This comes before the checkout, whose files could otherwise have a say in the build.
      - run: go install github.com/sandbox/sandbox@latest
      # GitHub merges the pull request into its base branch, so the merge's first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      # With --json the tests' output stays out of the job's log, where the runner would obey its commands.
      - run: sandbox test . --base HEAD^1 --timeout 10m --markdown "$GITHUB_STEP_SUMMARY" --json >"$RUNNER_TEMP/review.json"
