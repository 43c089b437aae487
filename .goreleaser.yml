# Gives the files of `make dist`, signed, for those who publish with GoReleaser. A test in internal/tools/dist keeps
# the two alike. GPG_FINGERPRINT names the key.
version: 2
project_name: terraform-provider-dibs

env:
  - CGO_ENABLED=0

before:
  hooks:
    - make dist-files

builds:
  - id: terraform-provider-dibs
    main: .
    binary: terraform-provider-dibs_v{{ .Version }}
    goos: &systems [darwin, linux, windows]
    goarch: &architectures [amd64, arm64]
    flags: &flags [-trimpath, -buildvcs=false]
    ldflags: &ldflags -s -w -X main.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: dibs
    main: ./cmd/dibs
    binary: dibs
    goos: *systems
    goarch: *architectures
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - id: terraform-provider-dibs
    ids: [terraform-provider-dibs]
    formats: [zip]
    name_template: terraform-provider-dibs_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files:
      - src: LICENSE
      - { src: .tools/NOTICES.txt, dst: NOTICES.txt }
  - id: dibs
    ids: [dibs]
    formats: [zip]
    name_template: dibs_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files:
      - src: LICENSE
      - { src: .tools/NOTICES.txt, dst: NOTICES.txt }
      - { src: .tools/completions/dibs.bash, dst: completions/dibs.bash }
      - { src: .tools/completions/dibs.fish, dst: completions/dibs.fish }
      - { src: .tools/completions/dibs.ps1, dst: completions/dibs.ps1 }
      - { src: .tools/completions/dibs.zsh, dst: completions/dibs.zsh }
      # A pattern that matches nothing adds nothing.
      - src: packaging/*.{{ if eq .Os "linux" }}service{{ else }}none{{ end }}
        strip_parent: true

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
    args: [-c, "(cd dist && shasum -a 256 dibs_*.zip) >${certificate} && scripts/sign ${certificate}"]

release:
  draft: true
  prerelease: auto
  extra_files: *manifest

changelog:
  disable: true
