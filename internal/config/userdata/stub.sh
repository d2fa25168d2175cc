#!/bin/sh
# Fetches Slipway's agent with the instance's role, and hands the machine over to it.
set -eu
region='@REGION@' folder='@FOLDER@' pool='@POOL@' agents='@AGENTS@'
metadata=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254}/latest
agent=/opt/slipway/first-agent
no_body=$(sha256sum </dev/null | cut -c-64)

get() { curl --silent --show-error --fail --connect-timeout 5 "$@"; }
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
# A new role can take a minute to work.
tries=0
until fetch; do
	[ $((tries += 1)) -lt 200 ] || exit 1
	sleep 3
done
chmod 755 "$agent"
exec "$agent" agent settle "$region" "$folder" "$pool"
