package config

import (
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/node/keyring"
	"slipway/internal/node/versions"
)

func TestWhoseSecretsAreEncrypted(t *testing.T) {
	const own = "controlPlane: {apiServer: {args: {encryption-provider-config: /etc/kubernetes/pki/mine.yaml}}}"
	fresh, released := Running{Defaults: versions.NewestDefaults}, Running{}
	rotated := Running{Keyring: keyring.Keyring{keyring.Encryption: {Current: keyring.Key{ID: "second"}}}}
	for name, c := range map[string]struct {
		cluster     Running
		fields, key string
	}{
		"new":                   {fresh, "security: {}", keyring.First},
		"new, but told not to":  {fresh, "security: {encryptSecrets: false}", ""},
		"released":              {released, "security: {}", ""},
		"released and hardened": {released, "security: {profile: hardened}", keyring.First},
		"no longer told to":     {rotated, "security: {}", "second"},
		"with a config":         {rotated, own + "\n  security: {encryptSecrets: true}", ""},
	} {
		input, problems := compiletest.Load(t, c.fields)
		if err := problems.Err(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if key := keysFor(&input.Cluster.Spec, c.cluster)[keyring.Encryption].Current.ID; key != c.key {
			t.Errorf("%s: the key is %q, not %q", name, key, c.key)
		}
	}
}
