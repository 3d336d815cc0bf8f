# UNTESTED: no Docker engine has built this file yet.
# From the repository's root: docker build -f packaging/docker/Dockerfile -t lockstepd .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /lockstepd ./cmd/lockstepd

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home lockstep \
    && install -d -o lockstep -m 700 /var/lib/lockstep /srv/workspace
COPY --from=build /lockstepd /usr/local/bin/
USER lockstep
ENV LOCKSTEP_HOME=/var/lib/lockstep/home
VOLUME /var/lib/lockstep
WORKDIR /srv/workspace
EXPOSE 8700
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8700/readyz"]
ENTRYPOINT ["lockstepd"]
CMD ["--help"]
