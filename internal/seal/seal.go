// Package seal encrypts a cluster's keys with age, to age's own keys or to one of AWS KMS.
package seal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// The variables that hold a private age key, or name its file.
const (
	KeyVariable  = "SLIPWAY_AGE_KEY"
	FileVariable = "SLIPWAY_AGE_KEY_FILE"
)

// To names the keys of which any one opens what is sealed.
type To struct {
	Recipients []string `json:"recipients,omitempty"`
	KMSKey     string   `json:"kmsKey,omitempty"`
}

// IsZero reports whether it names none.
func (t To) IsZero() bool { return len(t.Recipients) == 0 && t.KMSKey == "" }

func (t To) String() string {
	return strings.Join(strings.Fields(strings.Join(t.Recipients, " ")+" "+t.KMSKey), ", ")
}

// Seal encrypts. It refuses if the caller could not open the result, as a mistyped key would lock everybody out.
func (t To) Seal(ctx context.Context, plain []byte) (string, error) {
	var recipients []age.Recipient
	for _, text := range t.Recipients {
		recipient, err := age.ParseX25519Recipient(text)
		if err != nil {
			return "", err
		}
		recipients = append(recipients, recipient)
	}
	if t.KMSKey != "" {
		recipients = append(recipients, kmsKey{ctx, t.KMSKey})
	}
	var sealed strings.Builder
	armored := armor.NewWriter(&sealed)
	encrypter, err := age.Encrypt(armored, recipients...)
	if err != nil {
		return "", err
	}
	_, err = encrypter.Write(plain)
	if err = errors.Join(err, encrypter.Close(), armored.Close()); err == nil {
		_, err = Open(ctx, sealed.String())
	}
	return sealed.String(), err
}

// Open decrypts, with the environment's age keys or else with KMS.
func Open(ctx context.Context, sealed string) ([]byte, error) {
	identities, err := fromEnvironment()
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(armor.NewReader(strings.NewReader(sealed)), append(identities, kmsKey{ctx: ctx})...)
	if _, isForeign := errors.AsType[*age.NoIdentityMatchError](err); isForeign {
		return nil, fmt.Errorf("the private key of none of security.stateKeys.recipients is at hand; name its file in $%s", FileVariable)
	} else if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

// Identities returns the private age keys in a file, or else the environment's.
func Identities(ctx context.Context, file string) ([]age.Identity, error) {
	if file == "" {
		return fromEnvironment()
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return ParseIdentities(ctx, file, text)
}

// ParseIdentities reads a file of age keys, which may be sealed. source names it in errors.
func ParseIdentities(ctx context.Context, source string, text []byte) (_ []age.Identity, err error) {
	if bytes.HasPrefix(text, []byte(armor.Header)) {
		if text, err = Open(ctx, string(text)); err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", source, err)
		}
	}
	return parse(source, text)
}

func fromEnvironment() ([]age.Identity, error) {
	if file := os.Getenv(FileVariable); file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		return parse(file, text)
	}
	if text := os.Getenv(KeyVariable); text != "" {
		return parse("$"+KeyVariable, []byte(text))
	}
	return nil, nil
}

func parse(source string, text []byte) ([]age.Identity, error) {
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s holds no age key", source) // The parser's error may quote a secret.
	}
	return identities, nil
}
