package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOthersCredentialsAreScrubbed(t *testing.T) {
	for line, want := range map[string]string{
		`err="container &Container{Name:a,Env:[]EnvVar{EnvVar{Name:A,Value:b}}} start failed"`: `err="container [secret]`,
		`bad token eyJhbGciOi.eyJzdWIi.c2ln-_ and k8s-aws-v1.aHR0cHM here`:                     `bad token [secret] and [secret] here`,
		`pull https://ana:pw@registry.test/v2/ and https://10.0.0.1:6443/api`:                  `pull https://[secret]@registry.test/v2/ and https://10.0.0.1:6443/api`,
		`FLAG: --oidc-client-secret=abc --token-auth-file=/a`:                                  `FLAG: --oidc-client-secret=[secret] --token-auth-file=/a`,
	} {
		if got := scrub(line); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALongLogIsCutBetweenLines(t *testing.T) {
	const line = "a line of some log\n"
	for _, lines := range []int{3, mostLogBytes} {
		path := filepath.Join(t.TempDir(), "0.log")
		if err := os.WriteFile(path, []byte(strings.Repeat(line, lines)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := tailOf(path); got != strings.Repeat(line, min(lines, mostLogBytes/len(line))) {
			t.Errorf("of %d lines, got %d bytes that start with %.30q", lines, len(got), got)
		}
	}
}
