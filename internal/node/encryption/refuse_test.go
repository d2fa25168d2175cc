package encryption_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/node/encryption"
)

const (
	one      = "{aescbc: {keys: [{name: one, secret: YWFhYQ==}]}}"
	oneAgain = "{aescbc: {keys: [{name: one, secret: Y2NjYw==}]}}"
	two      = "{secretbox: {keys: [{name: two, secret: YmJiYg==}]}}"
	kms      = "{kms: {apiVersion: v2, name: vault, endpoint: 'unix:///a'}}"
	identity = "{identity: {}}"

	underOne = "k8s:enc:aescbc:v1:one:a:b"
	underTwo = "k8s:enc:secretbox:v1:two:x"
	plain    = "k8s\x00x"
)

func config(t *testing.T, resources string, providers ...string) encryption.Config {
	t.Helper()
	parsed, err := encryption.Parse([]byte("resources: [{resources: ["+resources+"], providers: ["+strings.Join(providers, ",")+"]}]"), "salt")
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestChangesThatWouldLeaveSecretsUnreadable(t *testing.T) {
	secrets := func(providers ...string) encryption.Config { return config(t, "secrets", providers...) }
	const dropsOne = `the aescbc key "one" is dropped, but etcd holds 1 of secrets under it`
	const dropsPlain = "the provider identity (no encryption) is dropped, but etcd holds 1 of secrets under it"
	const early = `the secretbox key "two" would write secrets while other control-plane nodes cannot read that yet`
	type members = []encryption.Config
	for name, c := range map[string]struct {
		members members
		stored  string
		next    encryption.Config
		want    string
	}{
		"turned on":          {members{nil}, plain, secrets(one, identity), ""},
		"on, no identity":    {members{nil}, plain, secrets(one), dropsPlain},
		"identity dropped":   {members{secrets(one, identity)}, plain, secrets(one), dropsPlain},
		"key dropped":        {members{secrets(two, one)}, underOne, secrets(two), dropsOne},
		"after the rewrite":  {members{secrets(two, one, identity)}, underTwo, secrets(two), ""},
		"config removed":     {members{secrets(one)}, underOne, nil, dropsOne},
		"removed when plain": {members{secrets(identity, one)}, plain, nil, ""},
		"resource leaves":    {members{secrets(one)}, underOne, config(t, "configmaps", one), dropsOne},
		"core wildcard":      {members{secrets(one)}, underOne, config(t, "'*.'", one), ""},
		"full wildcard":      {members{secrets(one)}, underOne, config(t, "'*.*'", one), ""},
		"other wildcard":     {members{secrets(one)}, underOne, config(t, "'*.apps'", one), dropsOne},
		"secret swapped": {members{secrets(one)}, underOne, secrets(oneAgain),
			`the aescbc key "one" gets another secret, but etcd holds 1 of secrets under it`},
		"writing key dropped": {members{secrets(two, one)}, underOne, secrets(one), `the secretbox key "two" is dropped, but it still writes secrets`},
		"kms dropped": {members{secrets(one, kms)}, "k8s:enc:kms:v2:vault:x", secrets(one, identity),
			`the kms v2 provider "vault" is dropped, but etcd holds 1 of secrets under it`},
		"kms moved":             {members{secrets(kms)}, "k8s:enc:kms:v2:vault:x", secrets(strings.Replace(kms, "///a", "///b", 1)), ""},
		"lost key brought back": {members{secrets(two)}, underOne, secrets(two, one), ""},
		"first on one member":   {members{secrets(one)}, underOne, secrets(two, one), ""},
		"first on several":      {members{secrets(one), secrets(one)}, underOne, secrets(two, one), early},
		"last on several":       {members{secrets(one), secrets(one)}, underOne, secrets(one, two), ""},
		"first once all read":   {members{secrets(one, two), secrets(one, two)}, underOne, secrets(two, one), ""},
		"first when some read":  {members{secrets(one, two), secrets(one)}, underOne, secrets(two, one), early},
		"rollout half done":     {members{secrets(two, one), secrets(one)}, underOne, secrets(two, one), ""},
	} {
		t.Run(name, func(t *testing.T) {
			usage := encryption.Usage{Config: c.members[0]}
			usage.Count("secrets", []byte(c.stored))
			var causes []string
			for _, refusal := range encryption.Refusals(c.members, usage.Stored, c.next) {
				cause, _, _ := strings.Cut(refusal, ";")
				causes = append(causes, cause)
			}
			if got := strings.Join(causes, "\n"); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestPathsOfEtcdAreCountedByResource(t *testing.T) {
	question := encryption.Question{Groups: map[string]string{"networkpolicies": "networking.k8s.io", "deployments": "apps"}}
	for path, want := range map[string]string{
		"secrets/a/b": "secrets", "events/a/b": "events", "minions/a": "nodes", "services/specs/a/b": "services",
		"deployments/a/b": "deployments.apps", "networkpolicies/a/b": "networkpolicies.networking.k8s.io",
		"example.com/widgets/a/b": "widgets.example.com", "masterleases/10.0.0.1": "", "ranges/serviceips": "", "health": "",
	} {
		var usage encryption.Usage
		usage.Count(question.ResourceAt(path), []byte(plain))
		usage.Count(question.ResourceAt(path), []byte(plain))
		var stored []encryption.Stored
		if want != "" {
			stored = []encryption.Stored{{Resource: want, Count: 2}}
		}
		if diff := cmp.Diff(stored, usage.Stored); diff != "" {
			t.Errorf("%s: -want +got:\n%s", path, diff)
		}
	}
}

func TestAKeysNameMayHoldAColon(t *testing.T) {
	usage := encryption.Usage{Config: config(t, "secrets", one, strings.Replace(one, "one", "'one:a'", 1))}
	usage.Count("secrets", []byte(underOne))
	if got := usage.Stored[0].Key.Name; got != "one:a" {
		t.Errorf("counted under %q", got)
	}
}

func TestNoSecretIsTold(t *testing.T) {
	answer, err := json.Marshal(config(t, "secrets", one))
	if err != nil || strings.Contains(string(answer), "YWFhYQ") {
		t.Errorf("got %s, %v", answer, err)
	}
	if _, err := encryption.Parse([]byte("resources: *YWFhYQ"), ""); err == nil || strings.Contains(err.Error(), "YWFhYQ") {
		t.Errorf("got %v", err)
	}
}
