package importer_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestSecretContentBecomesAPlaceholder(t *testing.T) {
	key := "-----BEGIN EC PRIVATE " + "KEY-----\nhidden\n"
	for _, content := range []string{
		key, "data: " + base64.StdEncoding.EncodeToString([]byte(key)),
		"users: [{user: {token: hidden}}]", "client-key-data: hidden", `{"auths": {"a": {"auth": "hidden"}}}`,
		"keys:\n- secret: /hiddenhiddenhiddenhidden=", "export DB_PASSWORD='$hidden'", "DD_API_KEY=hidden agent", "- name: API_TOKEN\n  value: hidden",
		"kubeadm join --token hidden", "curl -u me:hidden example.com", "git clone https://me:hidden@example.com/a", "Authorization: Bearer hiddenhidden",
		"docker login -u me -p hidden", "echo root:hidden | chpasswd", "aws configure set aws_secret_access_key hidden", "hidden0123456789abcdef\n",
	} {
		for _, form := range []string{
			"spec: {fileAssets: [{path: /a, content: %q}]}", "spec: {fileAssets: [{path: /a, content: %q}], kubeAPIServer: {oidcCAFile: /a}}", "machine: {files: [{path: /a, content: %q}]}",
		} {
			specText, notes := mustImport(t, fmt.Sprintf(form, content))
			if strings.Contains(specText, "content") || strings.Contains(specText+notes, "hidden") || !strings.Contains(notes, "looks secret") || load([]byte(specText)) != nil {
				t.Errorf("%q gave\n%s%s", content, specText, notes)
			}
		}
	}
}

func TestSecretsElsewhereAreNeverPrinted(t *testing.T) {
	for _, source := range []string{
		fixtures(t)["talos"],
		"spec: {hooks: [{execContainer: {image: a, environment: {API_TOKEN: /hidden}}}]}",
		"spec: {hooks: [{execContainer: {image: a, command: [agent, --token, hidden]}}]}",
		"spec: {hooks: [{manifest: Environment=PASSWORD=hidden}]}",
		"spec: {additionalUserData: [{name: a, content: \"#cloud-config\\npassword: hidden\"}]}",
		"spec: {fileAssets: [{path: /srv/users, content: 'hidden,me,1'}], kubeAPIServer: {tokenAuthFile: /srv/users}}",
		"spec: {fileAssets: [{path: /etc/tls.key, content: hidden}]}",
		"spec: {kubelet: {}, egressProxy: {httpProxy: {host: 'me:hidden@proxy', port: 3128}}}",
		"machine: {env: {https_proxy: 'http://me:hidden@proxy', OTHER: hidden}}",
		"machine: {registries: {mirrors: {docker.io: {endpoints: ['https://me:hidden@mirror']}}}}",
		"cluster: {apiServer: {extraArgs: {oidc-client-secret: hidden}}}",
		"cluster: {inlineManifests: [{name: a, contents: hidden}]}\n---\nkind: Secret\nstringData: {a: hidden}",
		"machine: {token: *hidden}", "machine: {token: !hidden }", "machine: {type: hidden}",
		eksHead + "nodeGroups: [{preBootstrapCommands: ['login --password hidden']}]",
	} {
		if specText, notes, err := tryImport(source); strings.Contains(fmt.Sprint(specText, notes, err), "hidden") {
			t.Errorf("%s\ngave %s%s%v", source, specText, notes, err)
		}
	}
}

func TestWhatOnlyMentionsSecretsIsKept(t *testing.T) {
	for _, content := range []string{
		`TOKEN=$(curl -X PUT -H "X-aws-ec2-metadata-token-ttl-seconds: 60" "$IMDS"); curl -H "X-aws-ec2-metadata-token: $TOKEN" "$IMDS"`,
		`resources: ["secrets", "serviceaccounts/token"]`, "automountServiceAccountToken: false", "client_key: /etc/agent/client.pem",
		"aws secretsmanager get-secret-value --secret-id arn:aws:secretsmanager:eu-west-1:111122223333:secret:shop", "PasswordAuthentication no",
	} {
		if specText, _ := mustImport(t, fmt.Sprintf("spec: {fileAssets: [{path: /a, content: %q}]}", content+"\n")); !strings.Contains(specText, content) {
			t.Errorf("%q gave\n%s", content, specText)
		}
	}
}
