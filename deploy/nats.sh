#!/usr/bin/env bash
# A local NATS server without Docker: the one on PATH, or else one built with Go, or else Debian's package.
#   nats.sh install           fetch the server, once, and print its path
#   nats.sh run DIR [PORT]    serve JetStream on loopback, in the foreground, with its data in DIR
set -euo pipefail
. "$(dirname "$0")/cache.sh"

version=v2.15.3
built=$cache/nats-$version/nats-server
unpacked=$cache/nats-debian/nats-server

build() { has go && GOBIN=$PWD go install "github.com/nats-io/nats-server/v2@$version"; }

# Unpacking needs no root and, unlike installing, starts no system service.
unpack() { has apt-get && apt-get download -qq nats-server && dpkg-deb -x ./*.deb files && mv files/usr/*bin/nats-server .; }

install() {
  if server=$(command -v nats-server); then
    return
  elif [ -e "$built" ] || { [ ! -e "$unpacked" ] && provide "$built" build; }; then
    server=$built
  elif provide "$unpacked" unpack; then
    server=$unpacked
  else
    fail "nats-server is not on PATH, and neither Go nor apt-get could fetch it. See https://nats.io/download/"
  fi
}

case ${1:-} in
  install) install; echo "$server" ;;
  run)
    mkdir -p "${2:?name a data folder}"
    install
    # By default the server syncs every two minutes, and a power cut would lose accepted documents.
    echo 'jetstream { sync_interval: always }' >"$2/nats.conf"
    if ! "$server" -t --config "$2/nats.conf" >/dev/null 2>&1; then
      echo "$("$server" --version) cannot sync each write, so a power cut may lose documents. 2.10 and later can." >&2
      echo 'jetstream {}' >"$2/nats.conf"
    fi
    exec "$server" --config "$2/nats.conf" --jetstream --store_dir "$2" --addr 127.0.0.1 --port "${3:-4222}"
    ;;
  *) sed -n '2,4s/^# //p' "$0" >&2; exit 2 ;;
esac
