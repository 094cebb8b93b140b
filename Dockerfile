FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /rosebed \
    -ldflags "-s -w -X github.com/rosebed/rosebed/internal/buildinfo.version=$VERSION" ./cmd/rosebed

# Root certificates and /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
LABEL org.opencontainers.image.source=https://github.com/rosebed/rosebed org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /rosebed /usr/local/bin/rosebed
# A number, so that Kubernetes can verify runAsNonRoot. Any other user works too.
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["rosebed"]
