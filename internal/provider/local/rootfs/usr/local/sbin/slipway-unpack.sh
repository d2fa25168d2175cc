#!/bin/sh
# Unpacks the store's container images once, into a volume that nodes share.
# usage: slipway-unpack.sh VOLUME_DIR
set -eu

PATH=$(echo /opt/slipway/kubernetes/*):$PATH
root=$(mktemp -d "$1/unpacking.XXXXXX")
containerd --root "$root" --log-level error &
daemon=$!
until [ -S /run/containerd/containerd.sock ]; do
	kill -0 $daemon
	sleep 0.05
done
# Pinned, as the agent does it, since kubelet could not pull them again.
find /opt/slipway/images -name '*.tar' -print0 |
	xargs -0 -n 1 -P 4 ctr --namespace k8s.io images import --local --label io.cri-containerd.pinned=pinned >/dev/null
kill $daemon
wait $daemon
sync --file-system "$root"
# Nodes look for this name, so they never see a part. Another run may have come first.
mv -T "$root" "$1/containerd" || rm -rf "$root"
