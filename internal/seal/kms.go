package seal

import (
	"context"
	"fmt"

	"filippo.io/age"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"slipway/internal/aws/awsapi"
)

// kmsKey has KMS wrap age's key of one file. As an identity, it takes the ARN from the file.
type kmsKey struct {
	ctx context.Context
	arn string
}

const kmsStanza = "slipway-aws-kms"

// purpose shows in CloudTrail, and a key policy can demand it.
var purpose = map[string]string{"slipway": "keys"}

func (k kmsKey) client() (*kms.Client, error) {
	parsed, err := arn.Parse(k.arn)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", k.arn, err)
	}
	cfg, err := awsapi.Config(k.ctx, parsed.Region)
	return kms.NewFromConfig(cfg), err
}

func (k kmsKey) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	client, err := k.client()
	if err != nil {
		return nil, err
	}
	wrapped, err := client.Encrypt(k.ctx, &kms.EncryptInput{KeyId: &k.arn, Plaintext: fileKey, EncryptionContext: purpose})
	if err != nil {
		return nil, awsapi.Explain(err)
	}
	return []*age.Stanza{{Type: kmsStanza, Args: []string{k.arn}, Body: wrapped.CiphertextBlob}}, nil
}

func (k kmsKey) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, stanza := range stanzas {
		if stanza.Type != kmsStanza || len(stanza.Args) != 1 {
			continue
		}
		k.arn = stanza.Args[0]
		client, err := k.client()
		if err != nil {
			return nil, err
		}
		opened, err := client.Decrypt(k.ctx, &kms.DecryptInput{KeyId: &k.arn, CiphertextBlob: stanza.Body, EncryptionContext: purpose})
		if err != nil {
			return nil, awsapi.Explain(err)
		}
		return opened.Plaintext, nil
	}
	return nil, age.ErrIncorrectIdentity
}
