#!/bin/sh
# Makes a container look like a machine, fences it off from the host's kernel
# settings, and hands over to systemd.
set -eu

# The engine rewrites these at every start; a machine keeps its own.
own_network_files() {
	for file in /etc/hosts /etc/resolv.conf /etc/hostname; do
		if mountpoint -q "$file"; then umount "$file"; fi
	done
	if [ ! -e /etc/slipway-seed/done ]; then
		cp /etc/slipway-seed/hosts /etc/slipway-seed/resolv.conf /etc/slipway-seed/hostname /etc/
		systemd-id128 new >/etc/machine-id
		touch /etc/slipway-seed/done
	fi
	if [ "$SLIPWAY_ISOLATED" = true ]; then ip route flush default; fi
}

make_cgroups_writable() {
	findmnt -rn -o TARGET -t cgroup,cgroup2,tmpfs -R /sys/fs/cgroup | while read -r target; do
		mount -o remount,bind,rw "$target"
	done
}

# Only /proc/sys/net belongs to the container. kubelet insists on six host-wide
# values, so it is shown copies that already hold them.
fence_kernel_settings() {
	mkdir -p /run/slipway-sysctl
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,rw /proc/sys/net
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		shadow "${setting%=*}" "${setting#*=}"
	done
	# A new id at each start is how systemd, kubelet and the agent see a reboot.
	shadow kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"
	mount --bind /dev/null /proc/sysrq-trigger 2>/dev/null || true
}

shadow() {
	copy=/run/slipway-sysctl/$(basename "$1")
	echo "$2" >"$copy"
	mount --bind "$copy" "/proc/sys/$1"
}

own_network_files
make_cgroups_writable
fence_kernel_settings
mount --make-rshared /
exec /sbin/init
