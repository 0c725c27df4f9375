# A GitHub Actions workflow that runs a pull request's tests in an offline box.
# A runner that outlives the job keeps the dependencies' image for the next one.
name: untrusted tests
on: pull_request
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      # This keeps the prune below to this repository's boxes and images. It is
      # in the cache key, so it must be the same from run to run.
      CA_SANDBOX_NAMESPACE: ci-${{ github.repository_id }}
    steps:
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - run: go install github.com/sandbox/sandbox@latest
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sandbox test . --timeout 20m
      - if: always()
        run: sandbox prune --images --older-than 168h
