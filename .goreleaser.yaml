version: 2
project_name: rosebed

builds:
  - main: ./cmd/rosebed
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/rosebed/rosebed/internal/buildinfo.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README*, CHANGELOG*, docs, deploy/hub, deploy/iam, deploy/tekton/*.yaml, deploy/tekton/tasks, deploy/tekton/examples]

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto
