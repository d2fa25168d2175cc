#!/bin/sh
# Fetches Slipway's agent with the instance's role, and hands the machine over to it.
set -eu
region='@REGION@' folder='@FOLDER@' pool='@POOL@' agents='@AGENTS@'
metadata=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254}/latest
agent=/opt/slipway/first-agent
no_body=$(sha256sum </dev/null | cut -c-64)

get() { curl --silent --show-error --fail-with-body --connect-timeout 5 --speed-limit 1000 --speed-time 30 "$@"; }
ask() { echo "header = \"X-aws-ec2-metadata-token: $token\"" | get --noproxy '*' --config - "$metadata/meta-data/iam/security-credentials/$1"; }
field() { printf '%s\n' "$login" | sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p"; }

# Credentials reach curl by a pipe, so that no process's arguments show them.
fetch() {
	token=$(get --noproxy '*' --request PUT --header 'X-aws-ec2-metadata-token-ttl-seconds: 300' "$metadata/api/token") &&
		role=$(ask '') && login=$(ask "$role") &&
		printf 'user = "%s:%s"\nheader = "x-amz-security-token: %s"\n' "$(field AccessKeyId)" "$(field SecretAccessKey)" "$(field Token)" |
		get --config - --aws-sigv4 "aws:amz:$region:s3" --header "x-amz-content-sha256: $no_body" --output "$agent" \
			"$agents/$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"
}

mkdir -p "${agent%/*}"
if [ "$(curl --version | awk 'NR == 1 { split($2, v, "."); print v[1] * 1000 + v[2] }')" -lt 7086 ]; then
	echo "slipway: S3 refuses the requests of this image's curl; 7.86 or later is needed" >&2
	exit 1
fi
# A new role can take a minute to work, and a missing right or route may be mended later. The console shows each failure.
tries=0
until fetch; do
	if [ -s "$agent" ] && grep -qs '^<?xml' "$agent"; then head -c 500 "$agent" >&2; fi
	sleep $(((tries += 1) < 100 ? 3 : 30))
done
chmod 755 "$agent"
exec "$agent" agent settle "$region" "$folder" "$pool"
