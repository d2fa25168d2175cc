#!/usr/bin/env bash
# Gathers the plain programs of one Kubernetes minor for `slipway bundle create
# --from-binaries`: from conda-forge, Debian and Go modules. With "core", only
# those that every cluster needs.
set -euo pipefail

minor=$1
target=$2
parts=${3:-all}
root=$(cd "$(dirname "$0")/.." && pwd)
export CGO_ENABLED=0

conda_packages() {
	local prefix=$root/out/conda/$1
	shift
	[ -e "$prefix/.complete" ] || { micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2 && touch "$prefix/.complete"; }
	echo "$prefix"
}

link() {
	local dir=$1 name
	shift
	for name in "$@"; do ln -sf "$dir/$name" "$target/$name"; done
}

kubernetes_from_modules() {
	local module=$root/hack/kubernetes-$minor version flags=-s\ -w package
	[ -d "$module" ] || { echo "there is no source for Kubernetes $minor; use 1.33, 1.34 or 1.37" >&2 && exit 1; }
	version=$(go -C "$module" list -m -f '{{.Version}}' k8s.io/kubernetes)
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		flags+=" -X $package.gitVersion=$version -X $package.gitMajor=1 -X $package.gitMinor=${minor#1.}"
	done
	go -C "$module" build -trimpath -ldflags "$flags" -o "$target/" tool
}

mkdir -p "$target" "$root/out/programs"
target=$(cd "$target" && pwd)

case $minor in
1.33 | 1.34)
	patch=$([ "$minor" = 1.33 ] && echo 1.33.4 || echo 1.34.3)
	prefix=$(conda_packages "kubernetes-$patch" kubernetes-{server,node,client}="$patch")
	link "$prefix/bin" kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler kube-proxy
	;;
*) kubernetes_from_modules ;;
esac

prefix=$(conda_packages runtime runc cni-plugins)
link "$prefix/bin" runc
link "$prefix/lib/cni" bandwidth bridge host-local loopback portmap ptp

# build MODULE PACKAGE...
build() {
	go -C "$root/hack/$1" build -trimpath -ldflags '-s -w' -tags no_btrfs,no_devmapper,no_zfs,no_aufs -o "$root/out/programs/" "${@:2}"
}

PATH=$PATH:/usr/sbin
installed() {
	local name
	for name in "$@"; do ln -sf "$(command -v "$name")" "$target/$name"; done
}

echo "Building containerd, etcd and CoreDNS; the first time takes some minutes." >&2
mapfile -t core < <(go -C "$root/hack/programs" list -find tool | grep -E 'containerd|etcd')
build programs "${core[@]}" ./coredns
link "$root/out/programs" containerd containerd-shim-runc-v2 ctr coredns
rm -f "$target"/etcd*
etcd=$root/out/programs
restorer=etcdutl
case $minor in
1.33) etcd+=/etcd-3.5 restorer=etcdctl ;; # Kubernetes' own image of 3.5 has no etcdutl either.
1.37) etcd+=/etcd-3.7 ;;
esac
[ "$etcd" = "$root/out/programs" ] || go -C "$root/hack/${etcd##*/}" build -trimpath -ldflags '-s -w' -o "$etcd/" tool
link "$etcd" "$restorer"
ln -sf "$etcd/server" "$target/etcd"
installed busybox nft
[ "$parts" = all ] || exit 0

echo "Building the authenticator and the platform's programs." >&2
build programs tool
build platform tool
link "$root/out/programs" aws-iam-authenticator kube-router metrics-server local-path-provisioner
ln -sf "$root/out/programs/controller" "$target/metallb-controller"
ln -sf "$root/out/programs/speaker" "$target/metallb-speaker"
installed ipset xtables-nft-multi
ln -sfn /usr/lib/*-linux-gnu/xtables "$target/xtables"
