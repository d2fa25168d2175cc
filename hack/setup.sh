#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu: for a local cluster, or with
# "platform", "charts", "e2e", "vm", "race" or "lint" for those too.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$root/out/tools/bin:$PATH:/usr/sbin
missing=()
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)

has() { command -v "$1" >/dev/null; }

# need PROGRAM PACKAGE...
need() { has "$1" || missing+=("${@:2}"); }

install_missing() {
	[ ${#missing[@]} -gt 0 ] || return 0
	has apt-get || { echo "please install: ${missing[*]}" >&2 && exit 1; }
	echo "Installing ${missing[*]}" >&2
	"${sudo[@]}" apt-get update -qq
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda NAME PROGRAM PACKAGE...
from_conda() {
	has micromamba || { echo "$2 comes from conda-forge here; install micromamba, or put $2 on PATH" >&2 && exit 1; }
	micromamba create --quiet --yes --prefix "$root/out/conda/$1" --channel conda-forge "${@:3}"
	mkdir -p "$root/out/tools/bin"
	ln -sf "$root/out/conda/$1/bin/$2" "$root/out/tools/bin/$2"
}

# unpack PACKAGE does not install it, which would start a server that is open to all.
unpack() {
	local dir=$root/out/debian/$1
	mkdir -p "$root/out/tools/bin" "$dir"
	(cd "$dir" && { apt-get download -qq "$1" || { apt-get update -qq && apt-get download -qq "$1"; }; } && dpkg-deb -x "$1"_*.deb .)
	ln -sf "$dir"/usr/bin/* "$root/out/tools/bin/"
}

module_dir() { go -C / mod download -json "$1" | sed -n 's/.*"Dir": "\(.*\)",/\1/p'; }

# published_crds NAME MODULE@VERSION PREFIX
published_crds() {
	local target=$root/out/schemas/$1
	[ ! -d "$target" ] || return 0
	install -D -m 644 -t "$target" "$(module_dir "$2")/$3"*.yaml
}

case ${1:-cluster} in
cluster)
	# Clusters run as root, so a Docker that answers root will do.
	if ! has docker || ! "${sudo[@]}" docker info >/dev/null 2>&1; then
		need podman podman netavark aardvark-dns catatonit
		need runc runc
		need iptables iptables
	fi
	need mmdebstrap mmdebstrap
	[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing+=(debian-archive-keyring)
	need busybox busybox-static
	need nft nftables
	install_missing
	;;
platform)
	need ipset ipset
	need xtables-nft-multi iptables
	install_missing
	;;
charts)
	has helm || from_conda helm helm kubernetes-helm
	has kustomize || from_conda kustomize kustomize kustomize
	;;
e2e)
	need ssh-keygen openssh-client
	need ip iproute2
	install_missing
	has docker-registry || unpack docker-registry
	has prometheus || unpack prometheus
	has promtool || unpack promtool # A package of its own since Debian 13.
	# The AWS test bed mends the insides of this very version.
	[ -x "$root/out/conda/moto/bin/moto_server" ] || from_conda moto moto_server moto=5.1.22 flask flask-cors
	if ! cfn-lint --version >/dev/null 2>&1; then
		from_conda cfn-lint cfn-lint cfn-lint=1.47.1
		# The package's launcher names a module that is gone; this is the entry point that it declares.
		sed -i 's/cfnlint.__main__/cfnlint.runner/' "$root/out/conda/cfn-lint/bin/cfn-lint"
	fi
	published_crds karpenter github.com/aws/karpenter-provider-aws@v1.14.1 pkg/apis/crds/karpenter
	published_crds nodeadm github.com/awslabs/amazon-eks-ami/nodeadm@v0.0.0-20240229193347-cfab22a10647 crds/
	# CloudFormation's resource schemas. cfn-lint's copies lack the lists of permissions.
	[ -d "$root/out/schemas/cloudformation/" ] ||
		ln -sfn "$(module_dir github.com/aws-cloudformation/rain@v1.24.4)/internal/aws/cfn/schemas" "$root/out/schemas/cloudformation"
	;;
vm)
	need qemu-system-x86_64 qemu-system-x86
	need mkfs.ext4 e2fsprogs
	need ssh-keygen openssh-client
	need ip iproute2
	install_missing
	;;
race)
	need gcc gcc libc6-dev
	install_missing
	;;
lint)
	need shellcheck shellcheck
	install_missing
	has golangci-lint || from_conda lint golangci-lint golangci-lint
	has ruff || from_conda ruff ruff ruff
	;;
esac
