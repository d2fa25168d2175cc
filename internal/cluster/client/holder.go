package client

import (
	"cmp"
	"os"
	"os/user"
)

// Holder names whoever runs the CLI, for certificates and so for the audit log.
func Holder() string {
	if name := os.Getenv("SLIPWAY_USER"); name != "" {
		return name
	}
	name := os.Getenv("SUDO_USER")
	if account, err := user.Current(); err == nil {
		name = cmp.Or(name, account.Username)
	}
	host, _ := os.Hostname()
	return cmp.Or(name, "unknown") + "@" + host
}
