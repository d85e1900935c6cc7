name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # Neither runner is root or has micromamba.
        include:
          - {os: ubuntu-latest, skip: two-users newest-postgres macos workflows}
          - {os: macos-latest, skip: two-users newest-postgres macos workflows postgres systemd}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - run: .ci/run
        env:
          SKIP: ${{ matrix.skip }}

  binaries:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          # The older Ubuntu, so that the binary also runs with an older glibc.
          - {os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-latest, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --profile dist --locked --target "$TARGET"
          cp "target/$TARGET/dist/reflect-drain" .
          tar -czf "reflect-drain-$TARGET.tar.gz" reflect-drain README.md LICENSE docs
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: reflect-drain-*.tar.gz

  release:
    needs: [test, binaries]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
