#!/bin/bash
# Makes a machine that is still booting fit for kubeadm, as its manual says.
# Standard input is a tar of containerd's files and links to the programs.
# usage: prepare.sh POD_RANGE
set -eu

until [ -e /run/systemd/private ]; do sleep 0.05; done
tar -xf - -C /
echo 1 >/proc/sys/net/ipv4/ip_forward
ip route add 10.96.0.0/12 dev eth0

mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/10-pods.conflist <<CNI
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "ranges": [[{"subnet": "$1"}]], "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
CNI

cat >/etc/systemd/system/kubelet.service <<'UNIT'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
  --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
UNIT
systemctl daemon-reload
systemctl start containerd
