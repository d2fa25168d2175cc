#!/bin/bash
# Founds the cluster. Beyond kubeadm's defaults is only what a container needs.
# usage: init.sh ADDRESS TOKEN KUBERNETES ETCD_TAG COREDNS_TAG
set -eu

cat >/run/kubeadm.yaml <<CONFIG
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: $2}]
localAPIEndpoint: {advertiseAddress: $1}
nodeRegistration: {ignorePreflightErrors: [all], imagePullPolicy: Never}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $3
etcd: {local: {imageTag: "$4"}}
dns: {imageTag: "$5"}
networking: {podSubnet: 10.244.0.0/16}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failCgroupV1: false
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0}
CONFIG
kubeadm init --config /run/kubeadm.yaml
