package pki

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"k8s.io/client-go/util/keyutil"
)

// NewKey makes a P-256 key.
func NewKey() ([]byte, crypto.Signer, error) {
	data, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, nil, err
	}
	key, err := ParseKey(data)
	return data, key, err
}

// ParseKey reads the first private key of a PEM file.
func ParseKey(data []byte) (crypto.Signer, error) {
	key, _ := keyutil.ParsePrivateKeyPEM(data)
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("holds no private key")
	}
	return signer, nil
}

// PublicKeyPEM returns the public half of a key.
func PublicKeyPEM(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der}), err
}

// ParsePublicKey reads what PublicKeyPEM wrote.
func ParsePublicKey(data []byte) (crypto.PublicKey, error) {
	keys, err := keyutil.ParsePublicKeysPEM(data)
	if err != nil {
		return nil, err
	}
	return keys[0], nil
}
