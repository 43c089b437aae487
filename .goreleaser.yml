# `make dist` builds the archives from this file, as a snapshot and unsigned: see scripts/dist. To publish with
# GoReleaser itself, name the signing key in GPG_FINGERPRINT.
version: 2
project_name: terraform-provider-dibs

env:
  - CGO_ENABLED=0

before:
  hooks:
    - make dist-files

snapshot:
  version_template: '{{ envOrDefault "VERSION" .Version }}'

builds:
  - id: terraform-provider-dibs
    main: .
    binary: terraform-provider-dibs_v{{ .Version }}
    targets: &platforms [darwin_amd64, darwin_arm64, linux_amd64, linux_arm64, windows_amd64, windows_arm64]
    # Without the commit in it, a program built from an archive of the sources equals one built from a clone.
    flags: &flags [-trimpath, -buildvcs=false]
    ldflags: &ldflags -s -w -X main.version={{ .Version }}
    mod_timestamp: &timestamp "315619200" # 1980-01-02, as for the other files of an archive
  - id: dibs
    main: ./cmd/dibs
    binary: dibs
    targets: *platforms
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: *timestamp

# Fixed modes and times make the same bytes for every builder. The time is the earliest that a zip file can hold in any
# time zone.
archives:
  - id: terraform-provider-dibs
    ids: [terraform-provider-dibs]
    formats: [zip]
    name_template: terraform-provider-dibs_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    builds_info: &program { mode: 0755 }
    files:
      - src: LICENSE
        info: &text { mode: 0644, mtime: "1980-01-02T00:00:00Z" }
      - { src: .tools/NOTICES.txt, dst: NOTICES.txt, info: *text }
  - id: dibs
    ids: [dibs]
    formats: [zip]
    name_template: dibs_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    builds_info: *program
    files:
      - { src: LICENSE, info: *text }
      - { src: .tools/NOTICES.txt, dst: NOTICES.txt, info: *text }
      - { src: .tools/completions/dibs.bash, dst: completions/dibs.bash, info: *text }
      - { src: .tools/completions/dibs.fish, dst: completions/dibs.fish, info: *text }
      - { src: .tools/completions/dibs.ps1, dst: completions/dibs.ps1, info: *text }
      - { src: .tools/completions/dibs.zsh, dst: completions/dibs.zsh, info: *text }
      # A pattern that matches nothing adds nothing.
      - src: packaging/*.{{ if eq .Os "linux" }}service{{ else }}none{{ end }}
        strip_parent: true
        info: *text

# The Terraform Registry refuses a list with any file but the provider's archives and the manifest.
checksum:
  ids: [terraform-provider-dibs]
  name_template: terraform-provider-dibs_{{ .Version }}_SHA256SUMS
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: terraform-provider-dibs_{{ .Version }}_manifest.json

signs:
  - id: terraform-provider-dibs
    artifacts: checksum
    cmd: scripts/sign
    args: ["${artifact}"]
  # GoReleaser writes only one list of checksums, so the command's is a by-product of its signature.
  - id: dibs
    artifacts: checksum
    certificate: dibs_{{ .Version }}_SHA256SUMS
    signature: dibs_{{ .Version }}_SHA256SUMS.sig
    cmd: sh
    args: [-c, "scripts/checksums dist >${certificate} && scripts/sign ${certificate}"]

release:
  draft: true
  prerelease: auto
  extra_files: *manifest

changelog:
  disable: true
