//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	account   = "111122223333"
	rolePath  = "arn:aws:iam::" + account + ":role/"
	session   = "arn:aws:sts::" + account + ":assumed-role/"
	adminRole = session + "Admin/ana@example.com"
	adminUser = "admin:ana-example.com [system:masters]"
)

const signInSpec = `
  authentication:
    aws:
      region: ` + stsRegion + `
      backendMode: DynamicFile
      identityMappings:
        - {arn: "` + rolePath + `ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
`

type signInBed struct {
	*cluster
	sts *stsDouble
}

// as runs a program with an identity's AWS credentials.
func (b signInBed) as(arn, program string, args ...string) result {
	credentials := b.sts.Credentials(arn)
	signedIn := *b.cluster
	signedIn.env = append(slices.Clone(b.env), "AWS_ACCESS_KEY_ID="+credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+credentials.SecretAccessKey,
		"AWS_SESSION_TOKEN="+credentials.SessionToken, "AWS_REGION="+stsRegion)
	return signedIn.try(program, args...)
}

// whoami returns the user and groups that real kubectl is told, or "refused".
func (b signInBed) whoami(arn string, flags ...string) string {
	r := b.as(arn, kubectlBin, append([]string{"--kubeconfig=iam.kubeconfig", "--request-timeout=20s", "auth", "whoami", "-o", "json"}, flags...)...)
	var review struct {
		Status struct {
			UserInfo struct {
				Username string
				Groups   []string
			}
		}
	}
	if strings.Contains(r.stderr, "must be logged in") {
		return "refused"
	} else if json.Unmarshal([]byte(r.stdout), &review) != nil {
		return r.all()
	}
	user := review.Status.UserInfo
	return fmt.Sprint(user.Username, " ", slices.DeleteFunc(user.Groups, func(group string) bool { return group == "system:authenticated" }))
}

func (b signInBed) becomes(t *testing.T, arn, want string, flags ...string) {
	t.Helper()
	eventually(t, 30*time.Second, func() error {
		if got := b.whoami(arn, flags...); got != want {
			return fmt.Errorf("%s is %q, not %q", arn, got, want)
		}
		return nil
	})
}

func (b signInBed) servers(t *testing.T) string {
	t.Helper()
	return b.pids(t, "control-plane-1", "kube-apiserver", "aws-iam-authenticator")
}

func (b signInBed) setAWSAuth(t *testing.T, key, text string) {
	t.Helper()
	patch := must(json.Marshal(map[string]any{"data": map[string]string{key: text}}))
	b.try(kubectlBin, "-n", "kube-system", "create", "configmap", "aws-auth")
	b.kubectl(t, "-n", "kube-system", "patch", "configmap", "aws-auth", "-p", string(patch))
}

func TestIAMSignIn(t *testing.T) {
	c := newCluster(t, "iam", 4)
	b := signInBed{c, startSTS(t, c.gateway)}
	c.write(t, "sts.pem", b.sts.ca)
	c.extend(t, "  node:\n    proxy: {https: 'http://"+b.sts.proxy+"'}\n    files: [{path: /etc/ssl/certs/sts.pem, from: {file: sts.pem}}]\n")
	c.apply(t)
	without := c.read("slipway.yaml")

	step(t, "OneApplyTurnsItOn", func(t *testing.T) {
		c.extend(t, signInSpec)
		c.apply(t)
		c.write(t, "iam.kubeconfig", c.slipway(t, "kubeconfig", "--iam"))
		b.becomes(t, adminRole, adminUser)
	})
	step(t, "BadTokensAreRefused", func(t *testing.T) { badTokens(t, b) })
	mode := "DynamicFile"
	for _, next := range []string{"DynamicFile", "MountedFile", "EKSConfigMap", "CRD"} {
		step(t, next+"WorksAloneAndReloads", func(t *testing.T) {
			apiServer := c.pids(t, "control-plane-1", "kube-apiserver")
			c.edit(t, "backendMode: "+mode, "backendMode: "+next)
			mode = next
			c.apply(t)
			equal(t, "the API server", c.pids(t, "control-plane-1", "kube-apiserver"), apiServer)
			b.becomes(t, session+"Admin/in-"+mode, "admin:in-"+mode+" [system:masters]")
			mappingsReload(t, b, mode)
		})
	}
	step(t, "TheOrderDecides", func(t *testing.T) { backendOrder(t, b) })
	step(t, "AccessCheckAgreesWithTheServer", func(t *testing.T) { accessCheck(t, b) })
	step(t, "FileMappingsOutliveAMalformedAWSAuthAndAReboot", func(t *testing.T) {
		b.setAWSAuth(t, "mapRoles", "- rolearn: [unclosed\n")
		contains(t, strings.Join(c.status(t).Warnings, "\n"), "mapRoles of aws-auth is malformed")
		b.becomes(t, session+"Everywhere/s", "from-file []")
		c.powerOn(t, c.powerCut(t, "control-plane-1"))
		c.await(t, 3*time.Minute, kubectlBin, "get", "--raw=/readyz", "--request-timeout=3s")
		b.becomes(t, session+"Everywhere/s", "from-file []")
		b.becomes(t, adminRole, adminUser)
	})
	step(t, "OneApplyTurnsItOff", func(t *testing.T) {
		c.write(t, "slipway.yaml", without)
		contains(t, c.try(slipwayBin, "plan").stderr, "no IAM mapping gives system:masters")
		c.apply(t)
		b.becomes(t, adminRole, "refused")
		c.awaitOn(t, "control-plane-1", "! pgrep -f '^aws-iam-authenticator' && test ! -e /etc/slipway/aws-iam-authenticator")
		c.planIsEmpty(t)
	})
}

func badTokens(t *testing.T, b signInBed) {
	admin, now := b.sts.Credentials(adminRole), time.Now()
	forged := admin
	forged.SecretAccessKey = "guessed"
	equal(t, "a good token", b.whoami(adminRole, "--token", presignedToken(admin, "iam", now)), adminUser)
	for what, token := range map[string]string{
		"unmapped":            presignedToken(b.sts.Credentials(session+"Stranger/s"), "iam", now),
		"expired":             presignedToken(admin, "iam", now.Add(-16*time.Minute)),
		"wrongly signed":      presignedToken(forged, "iam", now),
		"for another cluster": presignedToken(admin, "other", now),
	} {
		equal(t, "a token that is "+what, b.whoami(adminRole, "--token", token), "refused")
	}
	upstream := b.as(adminRole, filepath.Join(root, "out", "programs", "aws-iam-authenticator"), "token", "-i", "iam", "--region", stsRegion, "--token-only").ok(t)
	equal(t, "upstream's client", b.whoami(adminRole, "--token", upstream), adminUser)
}

func mappingsReload(t *testing.T, b signInBed, mode string) {
	before, runner := b.servers(t), session+"runner/s1"
	undo := b.edit(t, "      identityMappings:\n", "      identityMappings:\n        - {arn: \""+rolePath+"ci/runner\", username: first, groups: [ci]}\n")
	b.apply(t, "--max-disruption", "reload")
	b.becomes(t, runner, "first [ci]")
	b.edit(t, "username: first", "username: second")
	b.apply(t, "--max-disruption", "reload")
	b.becomes(t, runner, "second [ci]")
	// One token throughout shows that no cache keeps a removed mapping for long.
	var held []string
	if mode == "DynamicFile" {
		held = []string{"--token", presignedToken(b.sts.Credentials(runner), "iam", time.Now())}
		b.becomes(t, runner, "second [ci]", held...)
	}
	undo()
	b.apply(t, "--max-disruption", "reload")
	b.becomes(t, runner, "refused", held...)
	equal(t, "the servers", b.servers(t), before)
}

func backendOrder(t *testing.T, b signInBed) {
	everywhere := session + "Everywhere/s"
	b.setAWSAuth(t, "mapRoles", "- {rolearn: '"+rolePath+"Theirs', username: theirs}\n")
	b.edit(t, "backendMode: CRD", "backendMode: CRD,EKSConfigMap,MountedFile")
	b.extend(t, `
        - {arn: "`+rolePath+`Everywhere", username: from-file, backend: MountedFile}
        - {arn: "`+rolePath+`aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Dev_0123abcd", username: "sso:{{SessionNameRaw}}", groups: ["dev:{{AccountID}}"]}
        - {arn: "arn:aws:iam::`+account+`:user/team/bo", username: bo, backend: EKSConfigMap}
`)
	b.apply(t)
	before := b.servers(t)
	b.becomes(t, everywhere, "from-file []")
	b.becomes(t, session+"Theirs/s", "theirs []")

	b.setAWSAuth(t, "mapRoles", "- {rolearn: '"+rolePath+"Everywhere', username: from-configmap}\n")
	b.becomes(t, everywhere, "from-configmap []")
	b.feed(`{apiVersion: iamauthenticator.k8s.aws/v1alpha1, kind: IAMIdentityMapping, metadata: {name: theirs}, spec: {arn: "`+rolePath+`Everywhere", username: from-crd}}`,
		kubectlBin, "apply", "-f", "-").ok(t)
	b.becomes(t, everywhere, "from-crd []")
	b.kubectl(t, "patch", "iamidentitymapping", "theirs", "--type=merge", "-p", `{"spec":{"username":"changed"}}`)
	b.becomes(t, everywhere, "changed []")
	b.planIsEmpty(t)
	b.kubectl(t, "delete", "iamidentitymapping", "theirs")
	b.becomes(t, everywhere, "from-configmap []")
	equal(t, "the servers", b.servers(t), before)
}

func accessCheck(t *testing.T, b signInBed) {
	b.setAWSAuth(t, "mapAccounts", "- '444455556666'\n")
	b.becomes(t, "arn:aws:iam::444455556666:user/guest", "arn:aws:iam::444455556666:user/guest []")
	for arn, backend := range map[string]string{
		adminRole:                "CRD",
		session + "ADMIN/shouty": "CRD",
		session + "AWSReservedSSO_Dev_0123abcd/cy@example.com": "CRD",
		session + "Everywhere/s":                               "EKSConfigMap",
		"arn:aws:iam::" + account + ":user/team/bo":            "EKSConfigMap",
		"arn:aws:sts::444455556666:assumed-role/Any/s":         "EKSConfigMap",
		"arn:aws:iam::" + account + ":user/bo":                 "",
		"arn:aws:iam::" + account + ":root":                    "",
		"arn:aws:sts::999999999999:assumed-role/Admin/s":       "",
	} {
		var decision struct {
			Username, Backend string
			Groups            []string
		}
		predicted := "refused"
		if r := b.try(slipwayBin, "access", "check", arn, "-o", "json"); r.status == 0 {
			check(t, json.Unmarshal([]byte(r.stdout), &decision))
			predicted = fmt.Sprint(decision.Username, " ", decision.Groups)
		}
		equal(t, arn, predicted, b.whoami(arn))
		equal(t, arn+"'s backend", decision.Backend, backend)
	}
}
