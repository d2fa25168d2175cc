package state

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"slipway/internal/migrate"
	"slipway/internal/node/stored"
	"slipway/internal/pki"
	"slipway/internal/seal"
)

// The formats of keys.json. A release that could not open an encrypted one refuses it.
const (
	plainFormat  = 1
	sealedFormat = 2
)

type storedKeys struct {
	Format int      `json:"format"`
	Files  pki.Keys `json:"files,omitempty"`
	// Sealed is Files as JSON, in age's armor.
	Sealed string `json:"sealed,omitempty"`
}

const sealTimeout = time.Minute

// Keys reads the cluster's private keys.
func (s Store) Keys() (pki.Keys, error) {
	data, err := s.read(keysFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's keys: %w", err)
	}
	var file storedKeys
	source := s.child(keysFile).String()
	if err := stored.Decode(source, data, sealedFormat, &file); err != nil {
		return nil, err
	}
	if file.Format == sealedFormat {
		ctx, cancel := context.WithTimeout(context.Background(), sealTimeout)
		defer cancel()
		if data, err = seal.Open(ctx, file.Sealed); err == nil {
			err = json.Unmarshal(data, &file.Files)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot open the cluster's keys in %s: %w", source, err)
		}
	}
	if len(file.Files) == 0 {
		return nil, fmt.Errorf("%s is damaged: it holds no key", source)
	}
	migrate.Keys(file.Files)
	return file.Files, nil
}

// SaveKeys stores them, encrypted if to names any key. No plain version then stays in a bucket.
func (s Store) SaveKeys(keys pki.Keys, to seal.To) error {
	if to.IsZero() {
		return s.writeJSON(keysFile, storedKeys{Format: plainFormat, Files: keys})
	}
	ctx, cancel := context.WithTimeout(context.Background(), sealTimeout)
	defer cancel()
	plain, _ := json.Marshal(keys) // Plain data.
	sealed, err := to.Seal(ctx, plain)
	if err != nil {
		return fmt.Errorf("cannot encrypt the cluster's keys, which stay as they were: %w", err)
	}
	if err := s.writeJSON(keysFile, storedKeys{Format: sealedFormat, Sealed: sealed}); err != nil {
		return err
	}
	return s.forgetOlder(keysFile)
}
