#!/bin/sh
# A health check for a NATS server that something restarts when it ends, such as Docker, Kubernetes or systemd.
#   nats-health.sh STORE_DIR MONITORING_PORT PID
# NATS gives up a stream whose write failed until it is restarted. So this ends the server once its disk has room again.
set -u

request='GET /healthz HTTP/1.0\r\n\r\n'
# BusyBox's wget, which is all that the NATS image has besides nc, hides the body of an error.
if command -v curl >/dev/null; then
  health=$(curl --silent --noproxy '*' "http://127.0.0.1:$2/healthz")
else
  health=$({ printf "$request"; sleep 1; } | nc 127.0.0.1 "$2")
fi

case $health in
  *'"status":"ok"'*) exit 0 ;;
  *'no space left'* | *'disk quota'*)
    free_kib=$(df -Pk "$1" | awk 'NR == 2 { print $4 }')
    if [ "${free_kib:-0}" -ge 8192 ]; then kill "$3"; fi
    ;;
esac
echo "$health" >&2
exit 1
