package spec_test

import "testing"

func TestBadSecuritySettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"profile", "security: {profile: hardenedd}", `<stdin>:5:14: spec.security.profile: unknown value "hardenedd"; did you mean hardened?`},
		{"no key", "security: {stateKeys: {}}", "<stdin>:5:14: spec.security.stateKeys: names no key; give recipients or kmsKey"},
		{"a private key", "security: {stateKeys: {recipients: [AGE-SECRET-KEY-1X]}}",
			"<stdin>:5:39: spec.security.stateKeys.recipients[0]: is not an age public key; those start with age1"},
		{"plain backups", "security: {stateKeys: {kmsKey: 'arn:aws:kms:eu-west-1:111122223333:key/1'}}",
			"warning: <stdin>:5:14: spec.security.stateKeys: leaves the keys plain in backups, and in the snapshots that are kept with the state; set backup.recipients"},
	})
}
