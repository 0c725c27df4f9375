# A GitHub Actions workflow that runs a pull request's tests in an offline box.
name: untrusted tests
on: pull_request
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      # On a shared runner, this keeps the prune below to this job's boxes.
      CA_SANDBOX_NAMESPACE: ci-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - run: go install github.com/sandbox/sandbox@latest
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sandbox try . --timeout 20m -- npm test
      - if: always()
        run: sandbox prune
