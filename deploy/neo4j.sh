#!/usr/bin/env bash
# A local Neo4j Community server without Docker. It needs Java 17 or 21, and Maven to fetch it.
#   neo4j.sh install           fetch the server, once, and print its folder
#   neo4j.sh run DIR [PORT]    serve Bolt on loopback, in the foreground, with its data in DIR
# The first run in DIR takes the password of the user neo4j from KGSTREAM_NEO4J_PASSWORD.
set -euo pipefail
. "$(dirname "$0")/cache.sh"

version=5.26.30
tools=$cache/neo4j-$version

fetch() {
  has mvn || fail "Fetching Neo4j needs Maven, and 'mvn' is not on PATH."
  cat >pom.xml <<POM
<project>
  <modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>neo4j</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>$version</version></dependency>
  </dependencies>
</project>
POM
  mvn -q -B dependency:copy-dependencies -DoutputDirectory=lib
}

install() {
  # Java 8 and macOS's placeholder both fail this.
  [[ $(java --version 2>/dev/null) =~ [0-9]+ ]] && ((BASH_REMATCH[0] >= 17)) ||
    fail "Neo4j needs Java 17 or 21 as 'java' on PATH."
  provide "$tools/lib" fetch || fail "Neo4j $version could not be fetched into $tools."
}

case ${1:-} in
  install) install; echo "$tools" ;;
  run)
    install
    mkdir -p "${2:?name a data folder}/conf"
    home=$(cd "$2" && pwd)
    cat >"$home/conf/neo4j.conf" <<CONF
server.bolt.listen_address=127.0.0.1:${3:-7687}
server.bolt.advertised_address=127.0.0.1:${3:-7687}
server.http.enabled=false
server.https.enabled=false
dbms.usage_report.enabled=false
CONF
    if [ ! -e "$home/data/dbms/auth.ini" ]; then
      NEO4J_HOME=$home NEO4J_CONF=$home/conf java -cp "$tools/lib/*" org.neo4j.cli.AdminTool dbms \
        set-initial-password -- "${KGSTREAM_NEO4J_PASSWORD:?set it to a password of 8 characters or more}"
    fi
    # Neo4j's own launcher opens these packages too. Without them, its page cache falls back on slower calls.
    exec java --add-opens=java.base/{java.nio,java.io,sun.nio.ch}=ALL-UNNAMED \
      -cp "$tools/lib/*" org.neo4j.server.CommunityEntryPoint \
      --home-dir "$home" --config-dir "$home/conf" --console-mode
    ;;
  *) sed -n '2,5s/^# //p' "$0" >&2; exit 2 ;;
esac
