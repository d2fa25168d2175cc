package spec_test

import "testing"

func TestBadSecuritySettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"profile", "security: {profile: hardenedd}", `<stdin>:5:14: spec.security.profile: unknown value "hardenedd"; did you mean hardened?`},
		{"no key", "security: {stateKeys: {}}", "<stdin>:5:14: spec.security.stateKeys: names no key; give recipients or kmsKey"},
		{"a private key", "security: {stateKeys: {recipients: [AGE-SECRET-KEY-1X]}}",
			"<stdin>:5:39: spec.security.stateKeys.recipients[0]: is not an age public key; those start with age1"},
	})
}
