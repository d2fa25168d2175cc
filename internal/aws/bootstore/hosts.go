package bootstore

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"slipway/internal/aws/awsname"
)

// Announce stores an instance's SSH host key. userID is its aws:userid, ROLE-ID:INSTANCE-ID,
// and a role's policy lets it write no other name; so the CLI can trust the key.
func (s Store) Announce(ctx context.Context, userID string, hostKey []byte) error {
	return s.Write(ctx, path.Join(awsname.HostDir, userID), hostKey)
}

// HostKey returns what an instance announced, as a line of authorized_keys.
// The error is fs.ErrNotExist while it has not.
func (s Store) HostKey(ctx context.Context, instance string) ([]byte, error) {
	names, err := s.List(ctx, awsname.HostDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if instanceOf(name) == instance {
			key, _, err := s.Read(ctx, path.Join(awsname.HostDir, name))
			return key, err
		}
	}
	return nil, fmt.Errorf("the host key of %s: %w", instance, fs.ErrNotExist)
}

func instanceOf(userID string) string { return userID[strings.LastIndex(userID, ":")+1:] }
