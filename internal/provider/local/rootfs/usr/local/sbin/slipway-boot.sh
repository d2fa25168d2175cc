#!/bin/sh
# Makes a container look like a machine, fences it off from the host's kernel
# settings, and hands over to systemd.
set -eu

# The engine rewrites these at every start; a machine keeps its own.
own_network_files() {
	for file in /etc/hosts /etc/resolv.conf /etc/hostname; do
		if mountpoint -q "$file"; then umount "$file"; fi
	done
	if [ "$SLIPWAY_ISOLATED" = true ]; then ip route flush default; fi
}

# containerd gets copies of the shared volume's records, and links to its layers, which never change.
adopt_images() {
	shared=/opt/slipway-images/containerd
	own=/var/lib/containerd
	if [ ! -d $shared ]; then return; fi
	rm -rf $own
	for layers in io.containerd.content.v1.content/blobs/sha256 io.containerd.snapshotter.v1.overlayfs/snapshots; do
		mkdir -p $own/$layers
		ln -s $shared/$layers/* $own/$layers/
	done
	for records in io.containerd.metadata.v1.bolt/meta.db io.containerd.snapshotter.v1.overlayfs/metadata.db; do
		install -D -m 600 $shared/$records $own/$records
	done
	chmod 700 $own
}

first_boot() {
	seed=/var/lib/cloud/seed/nocloud
	name=$(uname -n)
	if [ -e $seed/meta-data ]; then return; fi
	echo "$name" >/etc/hostname
	printf '127.0.0.1 localhost\n::1 localhost\n%s %s\n' "$SLIPWAY_ADDRESS" "$name" >/etc/hosts
	{
		for server in $SLIPWAY_NAMESERVERS; do echo "nameserver $server"; done
		if [ -n "${SLIPWAY_SEARCH:-}" ]; then echo "search $SLIPWAY_SEARCH"; fi
	} | tee /etc/resolv.conf.slipway >/etc/resolv.conf
	systemd-id128 new >/etc/machine-id
	# These would act on the host's kernel, or only cost time.
	for unit in systemd-binfmt.service systemd-modules-load.service systemd-pstore.service getty.target \
		ldconfig.service systemd-journal-catalog-update.service \
		proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount; do
		ln -sf /dev/null /etc/systemd/system/$unit
	done
	mkdir -p /etc/systemd/system-generators
	for generator in debug getty gpt-auto hibernate-resume run ssh system-update tpm2; do
		ln -sf /dev/null /etc/systemd/system-generators/systemd-$generator-generator
	done
	systemctl --root=/ --quiet enable slipway-halt-shims.service
	adopt_images
	mkdir -p $seed
	if [ -n "$SLIPWAY_USER_DATA" ]; then
		echo "$SLIPWAY_USER_DATA" | base64 -d | gzip -d
	else
		# Nobody should wait for it to find that it has nothing to do.
		init_env=KERNEL_CMDLINE=cloud-init=disabled
	fi >$seed/user-data
	echo "instance-id: $name" >$seed/meta-data
}

make_cgroups_writable() {
	findmnt -rn -o TARGET -t cgroup,cgroup2,tmpfs -R /sys/fs/cgroup | while read -r target; do
		mount -o remount,bind,rw "$target"
	done
}

# On cgroup v2 a group with a process in it hands down no controller, and the engine puts
# each exec in the root group for as long as it can. So that group is emptied first.
delegate_cgroups() {
	root=/sys/fs/cgroup
	if [ ! -e $root/cgroup.controllers ]; then return; fi
	mkdir -p $root/init.scope
	for _ in 1 2 3 4 5; do
		while read -r pid; do echo "$pid" >$root/init.scope/cgroup.procs || true; done <$root/cgroup.procs
		if sed 's/[^ ]\+/+&/g' $root/cgroup.controllers >$root/cgroup.subtree_control; then return; fi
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

init_env=
own_network_files
first_boot
make_cgroups_writable
delegate_cgroups
fence_kernel_settings
mount --make-rshared /
exec env -i container="${container:?}" ${init_env:+"$init_env"} /sbin/init
