package bootstore

import (
	"context"
	"errors"
	"path"
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/node/protocol"
)

// Tidy removes all that none of the boot records leads to, old secrets above all.
func (s Store) Tidy(ctx context.Context, boots []protocol.Boot) error {
	needed := map[string]bool{}
	for _, boot := range boots {
		needed[bootName(boot.Pool)], needed[path.Join(awsname.PoolDir, boot.Pool, boot.Revision)] = true, true
		for _, file := range boot.Files {
			needed[path.Join(awsname.StoreDir, file.SHA256)] = true
		}
	}
	var troubles []error
	for _, dir := range []string{awsname.BootDir, awsname.PoolDir, awsname.StoreDir} {
		troubles = append(troubles, s.Purge(ctx, dir, func(name string) bool { return !needed[path.Join(dir, name)] }))
	}
	return errors.Join(troubles...)
}

// ForgetHosts removes the keys of instances that are gone. It lists the keys
// before it asks for the instances, so that a new one's is safe.
func (s Store) ForgetHosts(ctx context.Context, instances func() ([]string, error)) error {
	names, err := s.List(ctx, awsname.HostDir)
	if err != nil {
		return err
	}
	live, err := instances()
	if err != nil {
		return err
	}
	return s.Purge(ctx, awsname.HostDir, func(name string) bool {
		return slices.Contains(names, name) && !slices.Contains(live, instanceOf(name))
	})
}
