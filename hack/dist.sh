#!/usr/bin/env bash
# Builds a release in dist/: a tarball for each platform, a Debian package for
# each Linux one, and their checksums. Run it with `make dist`.
# usage: BUILD_AGENT=COMMAND dist.sh LDFLAGS VERSION OS/ARCH...
set -euo pipefail
umask 022

cd "$(dirname "$0")/.."
ldflags=$1 version=$2
platforms=("${@:3}")

fail() { echo "$1" >&2 && exit 1; }

[ ${#platforms[@]} -gt 0 ] || fail "PLATFORMS is empty; name one, such as linux/amd64"
for platform in "${platforms[@]}"; do
	[[ $platform =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "unknown platform $platform; use linux or darwin, a slash, and amd64 or arm64"
done
[[ $version =~ ^(v[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?)?$ ]] || fail "VERSION is $version; write one like v1.2.3"
command -v dpkg-deb >/dev/null || fail "a release is built on Debian or Ubuntu, as it needs dpkg-deb"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"
# The same commit gives the same bytes.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

# build OS ARCH makes the CLI, and the agent of its local nodes.
build() {
	echo "Building $1/$2" >&2
	GOOS=$1 GOARCH=$2 go build -ldflags "$ldflags" -o "$work/slipway-$1-$2" ./cmd/slipway
	GOOS=linux GOARCH=$2 sh -c "$BUILD_AGENT"' -o "$0" ./cmd/slipway-agent' "$work/agents/slipway-linux-$2"
}

tarball() {
	local tree=$work/tar-$1-$2
	install -D "$work/slipway-$1-$2" "$tree/slipway"
	install -m 644 LICENSE README.md "$tree"
	install --target-directory "$tree" "$work"/agents/*
	(cd "$tree" && tar --create --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -- *) |
		gzip --no-name >"$work/dist/slipway_${version}_$1_$2.tar.gz"
}

debian_package() {
	local tree=$work/deb-$1
	install -D "$work/slipway-linux-$1" "$tree/usr/bin/slipway"
	install -D -m 644 LICENSE "$tree/usr/share/doc/slipway/copyright"
	install -m 644 README.md "$tree/usr/share/doc/slipway"
	install -D -m 644 --target-directory "$tree/usr/share/doc/slipway/docs" docs/*.md
	install -D --target-directory "$tree/usr/lib/slipway" "$work"/agents/*
	mkdir "$tree/DEBIAN"
	# To dpkg, it is a tilde that puts a version before its release.
	cat >"$tree/DEBIAN/control" <<-CONTROL
		Package: slipway
		Version: ${version//-/\~}
		Architecture: $1
		Maintainer: The Slipway project
		Installed-Size: $(du --summarize --apparent-size --block-size=1K "$tree/usr" | cut -f1)
		Section: admin
		Priority: optional
		Suggests: podman | docker.io, mmdebstrap
		Description: Kubernetes clusters from one YAML file, changed safely
		 Slipway makes a Kubernetes cluster from one file and keeps the two equal.
		 Changes are made in place, and a node that one breaks goes back by itself.
	CONTROL
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$work/dist/slipway_${version}_linux_$1.deb" >/dev/null
}

for platform in "${platforms[@]}"; do
	build "${platform%/*}" "${platform#*/}"
done

# With no tag, Go names the commit; with no repository, nothing does.
version=${version:-$(go version -m "$work/slipway-${platforms[0]/\//-}" | awk '$1 == "mod" && $3 ~ /^v/ { print $3 }')}
version=${version:-v0.0.0-devel}
version=${version#v}

for platform in "${platforms[@]}"; do
	tarball "${platform%/*}" "${platform#*/}"
	if [ "${platform%/*}" = linux ]; then debian_package "${platform#*/}"; fi
done
(cd "$work/dist" && sha256sum slipway_* >checksums.txt)
rm -rf dist
mv "$work/dist" dist
cat dist/checksums.txt
