#!/bin/sh
# Writes its argument to a node's resolv.conf, unless somebody else has written that.
set -eu
file=${2:-/etc/resolv.conf}
given=$file.slipway

while mountpoint -q "$file"; do sleep 0.1; done
if [ ! -e "$given" ]; then
	for server in $SLIPWAY_NAMESERVERS; do echo "nameserver $server"; done >"$given"
fi
if cmp -s "$given" "$file"; then printf %s "$1" | tee "$given" >"$file"; fi
