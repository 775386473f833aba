#!/usr/bin/env bash
# A local NATS server without Docker.
#   nats.sh install           print the server's path, building it first (needs Go) if there is none
#   nats.sh run DIR [PORT]    serve JetStream on loopback, in the foreground, with its data in DIR
set -euo pipefail

version=v2.15.3
tools=${KGSTREAM_CACHE_DIR:-$HOME/.cache/kgstream}/nats-$version

install() {
  command -v nats-server && return
  if [ ! -x "$tools/nats-server" ]; then
    command -v go >/dev/null || {
      echo "nats-server is not on PATH, and building it needs Go. See https://nats.io/download/" >&2
      return 1
    }
    GOBIN=$tools go install "github.com/nats-io/nats-server/v2@$version" >&2
  fi
  echo "$tools/nats-server"
}

case ${1:-} in
  install) install ;;
  run)
    server=$(install)
    mkdir -p "${2:?name a data folder}"
    # By default the server syncs every two minutes, and a power cut would lose accepted documents.
    echo 'jetstream { sync_interval: always }' >"$2/nats.conf"
    exec "$server" --config "$2/nats.conf" --jetstream --store_dir "$2" --addr 127.0.0.1 --port "${3:-4222}"
    ;;
  *) sed -n '2,4s/^# //p' "$0" >&2; exit 2 ;;
esac
