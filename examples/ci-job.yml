# A GitHub Actions workflow that runs a pull request's tests in an offline box.
#
# A push to main saves the installed dependencies. A pull request, from a fork or not, only reads them:
# it has no step that saves, and GitHub never lets main read a cache that a pull request has written.
name: untrusted tests
on:
  pull_request:
  push:
    branches: [main]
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
      - uses: actions/cache/restore@v4
        with:
          path: ~/sandbox-cache
          key: sandbox-${{ github.sha }}
          restore-keys: sandbox-
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sandbox test . --timeout 20m --cache-from ~/sandbox-cache --cache-to ~/sandbox-cache
      - if: github.event_name == 'push'
        run: sandbox prune --cache-folder ~/sandbox-cache --cache-budget 2g
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: ~/sandbox-cache
          key: sandbox-${{ github.sha }}
      - if: always()
        run: sandbox prune --images --older-than 168h
