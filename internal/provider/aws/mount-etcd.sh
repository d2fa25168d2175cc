#!/bin/sh
# Mounts a member's volume for good. Arguments: the directory, the table of mounts, the device's possible names.
set -eu
dir=$1 table=$2
shift 2
mountpoint -q "$dir" && exit

find_device() {
	for device; do
		[ -e "$device" ] && return
	done
	return 1
}
tries=0
until find_device "$@"; do
	[ $((tries += 1)) -lt 120 ] || { echo "the volume did not appear as any of $*" >&2 && exit 1; }
	sleep 1
done

# blkid's status 2 says that it found nothing. Any other failure is no reason to format.
blkid --probe "$device" >/dev/null || case $? in
2) mkfs.ext4 -q "$device" ;;
*) exit 1 ;;
esac
uuid=$(blkid --probe --match-tag UUID --output value "$device")

# The table comes first, so that a mount is proof of its line. Without nofail, nothing starts before the volume is there.
grep -q "^UUID=$uuid " "$table" || printf '\nUUID=%s %s ext4 defaults,noatime 0 2\n' "$uuid" "$dir" >>"$table"
mkdir -p "$dir"
sync
mount -o noatime "$device" "$dir"
rmdir "$dir/lost+found" 2>/dev/null || true
chmod 700 "$dir"
