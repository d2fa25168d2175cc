package spec

import (
	"slices"

	"filippo.io/age"

	"slipway/internal/config/problem"
)

// Security is what a review of the cluster asks about.
type Security struct {
	At             problem.Place `json:"-"`
	Profile        string        `json:"profile,omitempty" jsonschema:"enum=standard,enum=hardened" doc:"hardened applies the CIS benchmark's settings and keeps an audit log; a setting of the spec's own wins over it. Default: standard."`
	EncryptSecrets *bool         `json:"encryptSecrets,omitempty" doc:"Secrets are encrypted in etcd, with a key that Slipway keeps, unless the API server is given a config of the spec's own. Default: true for a new or a hardened cluster; else as it is."`
	StateKeys      *StateKeys    `json:"stateKeys,omitempty" doc:"Encrypts keys.json. Any one of its keys opens it."`
}

// StateKeys is what the cluster's keys are encrypted to.
type StateKeys struct {
	At         problem.Place `json:"-"`
	Recipients []string      `json:"recipients,omitempty" doc:"age public keys. Backups are encrypted to them too. $SLIPWAY_AGE_KEY_FILE or $SLIPWAY_AGE_KEY has a private one."`
	KMSKey     string        `json:"kmsKey,omitempty" doc:"The ARN of a symmetric key of AWS KMS."`
}

const hardened = "hardened"

// IsHardened reports whether the profile is.
func (s Security) IsHardened() bool { return s.Profile == hardened }

// BackupRecipients lists the age keys that every backup is encrypted to, besides the cluster's own. A backup holds the cluster's keys.
func (s *ClusterSpec) BackupRecipients() (recipients []string) {
	if s.Backup != nil {
		recipients = s.Backup.Recipients
	}
	if s.Security.StateKeys != nil {
		recipients = slices.Concat(recipients, s.Security.StateKeys.Recipients)
	}
	return recipients
}

func (s *ClusterSpec) checkSecurity(problems *problem.List) {
	security := &s.Security
	if security.Profile != "" {
		checkChoice(&security.Profile, security.At.Field("profile"), problems, "standard", hardened)
	}
	if wanted := security.EncryptSecrets; wanted != nil && !*wanted && s.Provider.EKS != nil {
		problems.Errorf(security.At.Field("encryptSecrets"), "cannot be false on EKS, which always encrypts them; take it away")
	}
	keys := security.StateKeys
	if keys == nil {
		return
	}
	checkRecipients(keys.Recipients, keys.At.Field("recipients"), problems)
	if keys.KMSKey != "" {
		checkARN(keys.KMSKey, "KMS key", keys.At.Field("kmsKey"), problems)
	}
	if keys.KMSKey == "" && len(keys.Recipients) == 0 {
		problems.Errorf(security.At.Field("stateKeys"), "names no key; give recipients or kmsKey")
	}
}

func checkRecipients(keys []string, at problem.Place, problems *problem.List) {
	for i, key := range keys {
		// The text may be a private key by mistake, so it is not quoted.
		if _, err := age.ParseX25519Recipient(key); err != nil {
			problems.Errorf(at.Item(i), "is not an age public key; those start with age1")
		}
	}
}
