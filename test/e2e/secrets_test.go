//go:build e2e

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// marker is in every secret of pools a and b, and in none of pool c's.
const marker = "MARKER-7f3a9c51e2"

const secretsSpec = `
  controlPlane:
    apiServer:
      files: [{name: tokens.csv, flag: token-auth-file, from: {secret: {name: api, key: tokens}}}]
  pools:
    - {name: a, node: {snippets: [monitoring]}}
    - {name: b, node: {snippets: [monitoring]}}
    - name: c
      node:
        userData: [{name: boot.sh, from: {secret: {name: boot, key: script}}}]
        files:
          - {path: /root/.aws/config, content: "[default]\nregion = eu-west-1\nendpoint_url = http://MOTO\n"}
          - {path: /root/.aws/credentials, from: {env: NODE_AWS_CREDENTIALS}}
          - {path: /etc/aws-key, from: {awsSecret: {name: prod/monitor, key: token}}}
          - {path: /etc/aws-parameter, from: {awsParameter: {name: /prod/motd}}}
---
apiVersion: slipway/v1
kind: Snippet
metadata: {name: monitoring}
spec:
  files:
    - {path: /etc/monitor/token, from: {secret: {name: monitor, key: TOKEN}}, restart: [monitor.service]}
    - {path: /etc/monitor/first, from: {secret: {name: monitor, key: TOKEN}, onChange: ignore}}
  units:
    - name: monitor.service
      content: "[Service]\nExecStart=/bin/sh -c 'if grep bad /etc/monitor/token; then exit 1; fi; exec sleep 3003d'\n[Install]\nWantedBy=multi-user.target\n"
  hooks:
    - name: register
      from: {configMap: {name: site, key: register.sh}}
      envFrom: [{secret: {name: monitor}}]
`

const secretDocuments = `
{apiVersion: v1, kind: Secret, metadata: {name: monitor, namespace: kube-system}, stringData: {TOKEN: ` + marker + `-one}}
---
{apiVersion: v1, kind: Secret, metadata: {name: api, namespace: kube-system}, stringData: {tokens: "api-token-1234,robot,1,system:masters"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: boot, namespace: kube-system}, stringData: {script: "#!/bin/sh\necho BOOT-SECRET-42 >>/var/booted\n"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site, namespace: kube-system}
data: {register.sh: 'echo "registering with $TOKEN"; printf %s "$TOKEN" | base64; printf %s "$TOKEN" >/var/registered'}
`

// awsBed is moto, which nodes reach through a door that a test can shut.
type awsBed struct {
	address    string
	shut       atomic.Bool
	secrets    *secretsmanager.Client
	parameters *ssm.Client
}

func startMoto(t *testing.T, c *cluster) *awsBed {
	t.Helper()
	port := freePort(t)
	daemon(t, c.path("moto.log"), nil, "moto_server", "--host", "127.0.0.1", "--port", port)
	endpoint := "http://127.0.0.1:" + port
	config := aws.Config{Region: "eu-west-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	bed := &awsBed{secrets: secretsmanager.NewFromConfig(config), parameters: ssm.NewFromConfig(config)}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(endpoint)))
	bed.address = serve(t, c.gateway, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bed.shut.Load() {
			http.Error(w, "away", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	c.env = append(c.env, "AWS_ENDPOINT_URL="+endpoint, "AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"NODE_AWS_CREDENTIALS=[default]\naws_access_key_id = node\naws_secret_access_key = node\n")
	eventually(t, time.Minute, func() error {
		_, err := bed.secrets.CreateSecret(context.Background(), &secretsmanager.CreateSecretInput{Name: new("prod/monitor"), SecretString: new(`{"token":"aws-one"}`)})
		return err
	})
	must(bed.parameters.PutParameter(context.Background(), &ssm.PutParameterInput{Name: new("/prod/motd"), Value: new("aws-parameter"), Type: ssmtypes.ParameterTypeSecureString}))
	return bed
}

// spellings are a value and the three ways in which base64 can show it.
func spellings(value string) []string {
	forms := []string{value}
	for skip := range 3 {
		whole := value[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return forms
}

func TestBootContentFromSecrets(t *testing.T) {
	c := newCluster(t, "secrets", 3)
	bed := startMoto(t, c)
	c.extend(t, strings.Replace(secretsSpec, "MOTO", bed.address, 1))
	var printed strings.Builder
	keep := func(r result) result {
		printed.WriteString(r.all())
		return r
	}
	rotate := func(value string) {
		c.kubectl(t, "-n", "kube-system", "patch", "secret", "monitor", "-p", `{"stringData":{"TOKEN":"`+marker+value+`"}}`)
	}

	step(t, "PoolsShareASnippetThatReadsSecrets", func(t *testing.T) {
		c.tryApply().fails(t, "Secret kube-system/monitor is not in the input", "does not exist yet")
		keep(c.feed(secretDocuments, slipwayBin, "apply", "-f", "slipway.yaml", "-f", "-", "--yes")).ok(t)
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		for _, node := range []string{"a-1", "b-1"} {
			equal(t, node, c.on(t, node, "cat /var/registered; echo; stat -c %a /etc/monitor/token"), marker+"-one\n400")
		}
		equal(t, "pool c", c.on(t, "c-1", "cat /var/booted /etc/aws-key /etc/aws-parameter"), "BOOT-SECRET-42\naws-oneaws-parameter")
		c.feed(secretDocuments, kubectlBin, "create", "-f", "-").ok(t)
		c.planIsEmpty(t)
	})
	step(t, "ARotationChangesOnlyItsPools", func(t *testing.T) {
		machine, monitor, kubelet := c.containerID(t, "b-1"), c.pids(t, "b-1", "sleep 3003d"), c.pids(t, "b-1", "kubelet")
		rotate("-two")
		plan := keep(c.try(slipwayBin, "plan")).ok(t)
		contains(t, plan, "a (1 node)", "b (1 node)", "restart monitor.service", "secret changed", "none is replaced")
		lacks(t, plan, "c (1 node)", "control-plane", "/etc/monitor/first")
		keep(c.try(slipwayBin, "plan", "-o", "json")).ok(t)
		keep(c.tryApply()).ok(t)
		equal(t, "the files", c.on(t, "b-1", "cat /etc/monitor/token /etc/monitor/first"), marker+"-two"+marker+"-one")
		equal(t, "the unit is the same", c.pids(t, "b-1", "sleep 3003d") == monitor, false)
		equal(t, "the machine and kubelet", c.containerID(t, "b-1")+c.pids(t, "b-1", "kubelet"), machine+kubelet)
	})
	step(t, "ABadValueReverts", func(t *testing.T) {
		rotate("-bad")
		keep(c.tryApply()).fails(t, "secrets-a-1 reverted", "monitor.service", "[secret]")
		equal(t, "the file", c.on(t, "a-1", "cat /etc/monitor/token"), marker+"-two")
		keep(c.try(slipwayBin, "status", "-o", "json")).ok(t)
		printed.WriteString(c.kubectl(t, "get", "nodes", "-o", "json"))
		rotate("-two")
		c.planIsEmpty(t)
	})
	step(t, "NodesReadAWSThemselves", func(t *testing.T) {
		must(bed.secrets.PutSecretValue(context.Background(), &secretsmanager.PutSecretValueInput{SecretId: new("prod/monitor"), SecretString: new(`{"token":"aws-two"}`)}))
		bed.shut.Store(true)
		apply := c.background(t, "secrets-c-1: preparing", "apply", "--yes")
		c.awaitOn(t, "c-1", "journalctl -u slipway-agent | grep -q 'will try again'")
		bed.shut.Store(false)
		check(t, apply.Wait())
		lacks(t, c.read("background.log"), "aws-two")
		bed.shut.Store(true)
		c.powerOn(t, c.powerCut(t, "c-1"))
		c.awaitReady(t, 4)
		equal(t, "pool c after a boot without AWS", c.on(t, "c-1", "cat /var/booted /etc/aws-key"), "BOOT-SECRET-42\naws-two")
	})
	step(t, "NoSecretLeaks", func(t *testing.T) { checkNoLeak(t, c, printed.String()) })
	step(t, "TheControlPlaneRebootsAlone", func(t *testing.T) {
		server := c.kubectl(t, "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")
		c.powerOn(t, c.powerCut(t, "control-plane-1"))
		c.await(t, 3*time.Minute, kubectlBin, "--kubeconfig=/dev/null", "--insecure-skip-tls-verify", "--server="+server, "--token=api-token-1234", "get", "nodes", "--request-timeout=3s")
	})
}

func checkNoLeak(t *testing.T, c *cluster, printed string) {
	forms := append(spellings(marker), spellings("BOOT-SECRET-42")...)
	c.feed(secretDocuments, slipwayBin, "render", "-f", "slipway.yaml", "-f", "-", "--out", "rendered").ok(t)
	printed += c.try("sh", "-c", "find rendered state -type f | xargs cat").ok(t) + c.kubectl(t, "get", "nodes", "-o", "json")
	for _, node := range []string{"control-plane-1", "a-1", "c-1"} {
		printed += c.slipway(t, "logs", node) + c.engine(t, "inspect", c.node(node)) +
			c.on(t, node, "ps -eo args; find /var/lib/cloud /run /var/log -xdev -path '*/cloud*' -type f | xargs cat")
	}
	contains(t, printed, "hook register: registering with [secret]")
	lacks(t, printed, forms...)

	// The marker goes by standard input, so that the search does not leave it anywhere.
	search := func(node string) string {
		return c.feed(strings.Join(spellings(marker), "\n"), slipwayBin, "exec", node, "--", "sh", "-c",
			"grep -rlsF -D skip -f - --exclude-dir=containerd /etc /root /run /tmp /var /usr/local; true").ok(t)
	}
	contains(t, search("a-1"), "/etc/monitor/token")
	equal(t, "files of the other pool with the marker", search("c-1"), "")

	payloadOf := func(pool string) string {
		return c.kubectl(t, "-n", "slipway-system", "get", "secrets", "-l", "slipway/pool="+pool, "-o", "name")
	}
	asNode := func(args string) result {
		return c.tryOn("c-1", fmt.Sprint("kubectl --kubeconfig /etc/kubernetes/kubelet.conf ", args))
	}
	asNode("-n slipway-system get " + payloadOf("c")).ok(t)
	asNode("-n slipway-system get "+payloadOf("a")).fails(t, "Forbidden")
	asNode("-n slipway-system get secrets").fails(t, "Forbidden")
	asNode("-n kube-system get secret monitor").fails(t, "Forbidden")
	equal(t, "join tokens", c.kubectl(t, "get", "secrets", "-A", "--field-selector=type=bootstrap.kubernetes.io/token", "-o", "name"), "")
}
