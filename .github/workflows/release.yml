name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  draft:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # What is signed is built from the sources alone.
          cache: false

      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none

      - run: make dist VERSION="$GITHUB_REF_NAME"

      - name: Sign the checksums
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
        run: |
          gpg --batch --import <<<"$GPG_PRIVATE_KEY"
          GPG_FINGERPRINT=$(gpg --list-secret-keys --with-colons | awk -F : '$1 == "fpr" { print $10; exit }') \
            scripts/sign dist/*_SHA256SUMS

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --prerelease="$PRERELEASE" --generate-notes \
            --notes "Built with $(go env GOVERSION)." dist/*.zip dist/*.json dist/*_SHA256SUMS dist/*.sig
