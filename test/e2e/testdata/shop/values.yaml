image: busybox:stable
greeting: hello
password: none
# The exit status of the hook that runs before an upgrade.
migration: 0
banner: true
