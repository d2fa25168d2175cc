package pki

import (
	"crypto"
	"os"
	"path/filepath"

	"slipway/internal/sys/atomicfile"
)

// Dir is a PKI directory.
type Dir string

// Keys reads what a control-plane node has of them.
func (d Dir) Keys() (Keys, error) {
	keys := Keys{}
	for _, name := range controlPlaneFiles() {
		data, err := os.ReadFile(d.Path(name))
		if err != nil {
			return nil, err
		}
		keys[name] = data
	}
	return keys, nil
}

// Path returns where a file of the directory lies.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Write stores a file. Only certificates and public keys can be read by others.
func (d Dir) Write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(d.Path(name)), 0o755); err != nil {
		return err
	}
	if suffix := filepath.Ext(name); suffix == ".crt" || suffix == ".pub" {
		return atomicfile.Write(d.Path(name), data, 0o644)
	}
	return atomicfile.Write(d.Path(name), data, 0o600)
}

// Key returns the key in a file, which it makes if there is none.
func (d Dir) Key(name string) (crypto.Signer, error) {
	if data, err := os.ReadFile(d.Path(name)); !os.IsNotExist(err) {
		if err != nil {
			return nil, err
		}
		return ParseKey(data)
	}
	data, key, err := NewKey()
	if err != nil {
		return nil, err
	}
	return key, d.Write(name, data)
}
