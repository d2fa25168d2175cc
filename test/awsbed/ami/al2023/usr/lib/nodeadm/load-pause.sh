#!/bin/sh
set -eu
images() { ctr --namespace k8s.io images "$@"; }
if images list --quiet | grep -q localhost/kubernetes/pause; then exit; fi
images import --local /etc/eks/pause.tar
images tag "$(images list --quiet | grep -m 1 /pause:)" localhost/kubernetes/pause:latest
