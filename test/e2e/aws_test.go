//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/bucket"
	"slipway/internal/aws/join"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/test/awsbed"
)

func TestPrivateClusterOnEC2(t *testing.T) {
	c := newCloudCluster(t, "aws", "prod", awsbed.Options{Network: 1})
	c.writeWebServer(t, 1)
	c.extend(t, `
  autoscaler: {enabled: true, registry: `+privateRegistry+`}
  backup: {every: 30s, keep: 1}
  addons:
    - {name: web, manifests: [web.yaml]}
    # addon
  pools:
    - {name: workers, node: {snippets: [monitoring]}}
    # pool
    # karpenter
`)
	c.writeMonitoring(t)
	step(t, "FaultsAreNamed", func(t *testing.T) {
		c.try("env", "AWS_ACCESS_KEY_ID=", slipwayBin, "plan").fails(t, "no AWS credentials")
		undo := c.bed.Deny("cloudformation:DescribeStacks")
		c.tryApply().fails(t, "AWS denied cloudformation:DescribeStacks")
		undo()
		c.tryApply().fails(t, "the registry lacks", privateRegistry+autoscalerImage)
		equal(t, "what was made", fmt.Sprint(c.bed.Left()), "[]")
		c.slipway(t, "images", "mirror")
		contains(t, c.slipway(t, "doctor"), "the quota of VPCs", "the quota of vCPUs of standard On-Demand Instances")
		undo = c.bed.Deny("iam:CreateRole")
		c.tryApply().fails(t, "iam:CreateRole")
		undo()
	})
	step(t, "NodesBootFromTheirUserData", func(t *testing.T) {
		throttled := c.bed.Throttle("ec2:DescribeInstances", 2)
		c.apply(t)
		equal(t, "calls yet to be throttled", throttled(), 0)
		c.awaitReady(t, 2)
		worker := c.bed.Instances("workers")[0]
		c.isMonitored(t, worker)
		equal(t, "exec", c.on(t, worker.ID, "cat /var/one"), "one")
		contains(t, c.slipway(t, "logs", worker.ID), "running hook register")
		equal(t, "the Node", c.kubectl(t, "get", "node", worker.ID, "-o", `jsonpath={.spec.providerID} {.metadata.labels.topology\.kubernetes\.io/zone}`),
			"aws:///"+worker.Zone+"/"+worker.ID+" "+worker.Zone)
		c.reachesServiceAcrossNodes(t, privateRegistry+"/library/busybox:stable")
		c.planIsEmpty(t)
	})
	step(t, "TheTunnelLeadsToTheAPI", func(t *testing.T) {
		c.background(t, "--tls-server-name=", "tunnel")
		_, flags, _ := strings.Cut(c.read("background.log"), "use: kubectl ")
		c.kubectl(t, append(strings.Fields(flags), "get", "node", c.node("control-plane-1"))...)
		contains(t, fmt.Sprint(c.bed.OperatorActions()), "ec2-instance-connect:OpenTunnel")
	})
	step(t, "AChangeIsMadeInPlaceOrReverted", func(t *testing.T) {
		c.changesInPlace(t, c.bed.Instances("workers")[0], "The cluster is healthy.")
	})
	step(t, "TheAutoscalerComesAndGoes", func(t *testing.T) {
		c.kubectl(t, "create", "configmap", "kept")
		c.autoscalerComesAndGoes(t, privateRegistry, `- {name: batch, max: 4, labels: {node-role.kubernetes.io/batch: "yes"}, node: {snippets: [monitoring]}}`)
		c.kubectl(t, "get", "configmap", "kept")
	})
	step(t, "AGroupGrowsWithTheCLIGone", func(t *testing.T) { growsAlone(t, c) })
	step(t, "KarpentersNodesJoin", func(t *testing.T) { karpenterOnEC2(t, c) })
	step(t, "AMachineFieldReplacesTheNodes", func(t *testing.T) {
		old := c.bed.Instances("workers")[0]
		c.edit(t, "{name: workers,", "{name: workers, diskGiB: 80,")
		c.tryApply("--max-disruption=reboot").fails(t, "workers needs a replace")
		contains(t, c.apply(t), "drain, replace", "1 is replaced")
		equal(t, "is the same instance", c.bed.Instances("workers")[0].ID == old.ID, false)
		c.try(kubectlBin, "get", "node", old.ID).fails(t, "NotFound")
		c.planIsEmpty(t)
	})
	step(t, "RolesAllowWhatNodesNeedAndNoMore", func(t *testing.T) {
		c.nodesWereDeniedNothing(t)
		worker := c.bed.Instances("workers")[0]
		store := c.bootStoreAs(c.bed.RoleCredentials(worker.Role, worker.ID))
		for _, pool := range []string{"workers", "batch", revision.ControlPlanePool} {
			_, err := store.Revision(t.Context(), pool, must(store.Boot(t.Context(), pool)).Revision)
			equal(t, "is denied the payload of "+pool, awsapi.IsDenied(err), pool != "workers")
		}
		_, _, err := store.Read(t.Context(), "keys.json")
		equal(t, "is denied the keys", awsapi.IsDenied(err), true)
		equal(t, "is denied another's host key", awsapi.IsDenied(store.Announce(t.Context(), "AROA:i-0123456789abcdef0", nil)), true)
	})
	step(t, "StrangersAreRefused", func(t *testing.T) { refusesStrangers(t, c) })
	step(t, "DeleteClearsAllButASnapshot", func(t *testing.T) {
		store := c.bootStoreAs(must(c.bed.RootConfig().Credentials.Retrieve(t.Context())))
		equal(t, "scheduled backups", len(must(store.List(t.Context(), awsname.BackupDir))) > 0, true)
		must(elasticloadbalancingv2.NewFromConfig(c.bed.RootConfig()).CreateLoadBalancer(t.Context(), &elasticloadbalancingv2.CreateLoadBalancerInput{Name: new("of-a-service"),
			Type: types.LoadBalancerTypeEnumNetwork, Subnets: []string{c.bed.Instances("")[0].Subnet}, Tags: []types.Tag{{Key: new(awsname.OwnerTag(c.name)), Value: new("owned")}}}))
		_, deleted := c.stopsAndGoes(t)
		contains(t, deleted, "its last snapshot stays at "+c.state+"/prod/")
		_, _, err := store.Read(t.Context(), "keys.json")
		equal(t, "the keys are gone", errors.Is(err, fs.ErrNotExist), true)
		equal(t, "folders left", len(must(store.List(t.Context(), ""))), 1)
	})
}

func (c cloudCluster) bootStoreAs(who aws.Credentials) bootstore.Store {
	return bootstore.Store{Folder: bucket.New(c.bed.ConfigOf(who), awsname.Folder{Region: awsbed.Region, Bucket: stateBucket, Prefix: c.name})}
}

func growsAlone(t *testing.T, c cloudCluster) {
	if binary := realAutoscaler(); binary != "" {
		scalesForAPendingPod(t, c, binary)
	} else {
		check(t, c.bed.SetCapacity("batch", 1))
	}
	c.awaitReady(t, 3)
	grown := c.bed.Instances("batch")[0]
	c.isMonitored(t, grown)
	equal(t, "the labelled node", c.kubectl(t, "get", "nodes", "-l", "node-role.kubernetes.io/batch=yes,slipway/pool=batch", "-o", "name"), "node/"+grown.ID)
	c.planIsEmpty(t)

	c.edit(t, "max: 4", "max: 5")
	c.apply(t)
	group, _ := c.bed.Group("batch")
	equal(t, "the group", fmt.Sprint(group.Max, group.Desired, group.Instances), fmt.Sprint(5, 1, []string{grown.ID}))
	c.edit(t, "max: 5", "max: 0")
	contains(t, c.apply(t), "drain, remove")
	equal(t, "instances", len(c.bed.Instances("batch")), 0)
}

func refusesStrangers(t *testing.T, c cloudCluster) {
	worker, plane := c.bed.Instances("workers")[0], c.bed.Instances(revision.ControlPlanePool)[0]
	boot := must(c.bootStoreAs(c.bed.RoleCredentials(worker.Role, worker.ID)).Boot(t.Context(), "workers"))
	service := join.NewClient(net.JoinHostPort(plane.Address, protocol.JoinPort), boot.CA)
	_, key, err := pki.NewKey()
	check(t, err)
	signedBy := func(role, session string) join.Request {
		request := join.Request{PublicKey: must(pki.PublicKeyPEM(key))}
		check(t, service.Post(t.Context(), join.ChallengePath, nil, &request.Challenge))
		check(t, request.Sign(t.Context(), c.bed.ConfigOf(c.bed.RoleCredentials(role, session)), boot.ClusterUID))
		return request
	}
	answer := func(request join.Request) string {
		return fmt.Sprint(service.Post(t.Context(), join.JoinPath, request, &protocol.Enrolment{}))
	}
	contains(t, answer(signedBy(awsname.Role(c.name, awsbed.Region, "batch"), worker.ID)), "is not that of pool workers")
	contains(t, answer(signedBy(worker.Role, "i-0123456789abcdef0")), "there is no instance")
	stolen := signedBy(worker.Role, worker.ID)
	contains(t, answer(stolen), "does not come from the address of")
	contains(t, answer(stolen), "is a replay")
	swapped := signedBy(worker.Role, worker.ID)
	_, key, _ = pki.NewKey()
	swapped.PublicKey = must(pki.PublicKeyPEM(key))
	contains(t, answer(swapped), "STS does not accept the proof")
}
