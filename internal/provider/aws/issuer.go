package aws

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/effect"
	"slipway/internal/pki"
	"slipway/internal/sys/diff"
)

func (p *Provider) issuerBucket() *bucket.Folder { return p.bootStore.At(p.cluster.Folder().Issuer()) }

// issuerDocuments are what STS reads to check a token, by their keys in the bucket.
func (p *Provider) issuerDocuments(publicKeys []byte) (map[string][]byte, error) {
	folder := p.cluster.Folder()
	keys, err := pki.KeySet(publicKeys)
	return map[string][]byte{awsname.KeysKey: keys, awsname.DiscoveryKey: pki.Discovery(folder.IssuerURL(), folder.Issuer().URL(awsname.KeysKey))}, err
}

// compareIssuer finds the documents that an interrupted apply, or a hand, has left wrong.
func (p *Provider) compareIssuer(ctx context.Context) (lines []effect.Effect, err error) {
	publicKeys, err := p.about.TokenKey()
	if err != nil {
		return nil, err
	}
	documents, err := p.issuerDocuments(publicKeys)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		published, _, err := p.issuerBucket().Read(ctx, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bytes.Equal(published, documents[name]) {
			lines = append(lines, effect.Effect{Op: diff.Tilde, What: name, Note: "is published"})
		}
	}
	return lines, nil
}

func (p *Provider) publishIssuer(ctx context.Context) error {
	publicKeys, err := p.about.TokenKey()
	if err != nil {
		return err
	}
	return p.publishTokenKeys(ctx, publicKeys)
}

func (p *Provider) publishTokenKeys(ctx context.Context, publicKeys []byte) error {
	documents, err := p.issuerDocuments(publicKeys)
	for name, content := range documents {
		if err == nil {
			err = p.issuerBucket().WriteJSON(ctx, name, content)
		}
	}
	return err
}

// withdrawIssuer empties the bucket, or its stack could not delete it.
func (p *Provider) withdrawIssuer(ctx context.Context) error {
	for _, name := range []string{awsname.DiscoveryKey, awsname.KeysKey} {
		if err := p.issuerBucket().Delete(ctx, name, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
