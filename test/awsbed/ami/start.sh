#!/bin/sh
# Makes a stock system into an instance of the bed's at its first boot, and boots it.
set -eu

if [ ! -e /etc/ssh/ssh_host_ed25519_key ]; then
	cp -r /ami/container/etc /
	mkdir -p /etc/systemd/system.conf.d
	setting=AWS_EC2_METADATA_SERVICE_ENDPOINT=$AWS_EC2_METADATA_SERVICE_ENDPOINT
	printf '[Manager]\nDefaultEnvironment=%s\n' "$setting" >/etc/systemd/system.conf.d/metadata.conf
	echo "SetEnv $setting" >/etc/ssh/sshd_config.d/metadata.conf
	echo "$BED_CA" | tee /usr/local/share/ca-certificates/bed.crt >>/etc/ssl/certs/ca-certificates.crt
	if [ "$BED_SYSTEM" = al2023 ]; then
		cp -r /ami/bed/al2023/. /
		# runc runs itself through an overlay of its directory, in which a file that is mounted looks empty.
		cp /usr/bin/runc /usr/local/bin/runc
		systemctl --root=/ --quiet enable nodeadm-config.service nodeadm-run.service
	fi
	for type in ecdsa ed25519; do ssh-keygen -q -t $type -N '' -f /etc/ssh/ssh_host_${type}_key; done
fi

# Whatever routes a node adds, a program that ignores the setting reaches no real metadata service.
ip route replace unreachable 169.254.0.0/16
exec sh /ami/container/usr/local/sbin/slipway-boot.sh
