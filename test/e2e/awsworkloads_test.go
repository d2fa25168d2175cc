//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/test/awsbed"
)

const sidecars = "registry.k8s.io/sig-storage/csi-"

// A container takes no disk, so nothing attaches or resizes one.
var realControllers = []testImage{
	{cloudController, "aws-cloud-controller-manager", "/bin/aws-cloud-controller-manager"},
	{"public.ecr.aws/eks/amazon-eks-pod-identity-webhook:v0.6.17", "amazon-eks-pod-identity-webhook", "/webhook"},
	{"public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.62.0", "cmd", "/usr/local/bin/aws-ebs-csi-driver"},
	{sidecars + "provisioner:v6.3.0", "csi-provisioner", "/csi-provisioner"},
	{sidecars + "node-driver-registrar:v2.17.0", "csi-node-driver-registrar", "/csi-node-driver-registrar"},
	{sidecars + "attacher:v4.12.0", "", "/idle"},
	{sidecars + "resizer:v2.2.1", "", "/idle"},
}

func TestRealControllersOnEC2(t *testing.T) {
	c := newCloudCluster(t, "aws", "real", awsbed.Options{Network: 5}, realControllers...)
	t.Cleanup(func() { c.logControllers(t) })
	c.writeWebServer(t, 1)
	c.extend(t, `
  addons: [{name: web, manifests: [web.yaml]}]
  pools: [{name: workers, spot: true, rollout: {maxSurge: 1, drainTimeout: 1m}, repair: {after: 30s}}]
`)
	step(t, "TheClusterComesUp", func(t *testing.T) {
		c.slipway(t, "images", "mirror")
		c.apply(t)
		c.awaitReady(t, 2)
	})
	step(t, "AServiceGetsABalancer", func(t *testing.T) { servicesGetBalancers(t, c) })
	step(t, "RolesAreAddedWithOldTokensStillGood", func(t *testing.T) {
		old := c.kubectl(t, "create", "token", "default")
		c.extend(t, `
  platform: {storage: true}
  workloadRoles: [{serviceAccount: default/reader, statements: [{Effect: Allow, Action: ["s3:ListBucket"], Resource: "arn:aws:s3:::acme-jobs"}]}]
`)
		c.slipway(t, "images", "mirror")
		lacks(t, c.apply(t), "drain")
		review := fmt.Sprintf("{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: %s}}", old)
		equal(t, "the old token", c.feed("---\n"+review, kubectlBin, "create", "-f", "-", "-o", "jsonpath={.status.authenticated}").ok(t), "true")
		c.planIsEmpty(t)
	})
	step(t, "OnlyAPodWithARoleGetsCredentials", func(t *testing.T) { podsGetTheirRoles(t, c) })
	step(t, "AClaimGetsAnEncryptedVolume", func(t *testing.T) { claimsGetVolumes(t, c) })
	step(t, "ALoneMemberIsReplaced", func(t *testing.T) {
		c.slipway(t, "node", "replace", "control-plane-1", "--yes")
		member := c.bed.Instances(revision.ControlPlanePool)[0]
		equal(t, "its Node", c.kubectl(t, "get", "node", "-l", protocol.ControlPlaneRole, "-o", "jsonpath={..providerID}"), "aws:///"+member.Zone+"/"+member.ID)
	})
	member := c.kubectl(t, "get", "node", c.node("control-plane-1"), "-o", "jsonpath={.metadata.uid}")
	step(t, "ASpotNoticeDrainsItsNode", func(t *testing.T) { spotNoticeDrains(t, c) })
	step(t, "AGroupWaitsForADrain", func(t *testing.T) { groupWaitsForDrain(t, c) })
	step(t, "ASurgeKeepsThePoolsSize", func(t *testing.T) { surgeKeepsSize(t, c) })
	step(t, "AWorkerThatStaysNotReadyIsReplaced", func(t *testing.T) {
		sick := c.bed.Instances("workers")[0]
		c.inside(t, sick, "pkill -STOP -x kubelet")
		c.awaitSuccessorOf(t, sick)
		contains(t, c.slipway(t, "logs", "control-plane-1"), sick.ID+" has been NotReady for")
	})
	step(t, "NothingElseWasRemovedOrDenied", func(t *testing.T) {
		equal(t, "the member's Node", c.kubectl(t, "get", "node", c.node("control-plane-1"), "-o", "jsonpath={.metadata.uid}"), member)
		equal(t, "denied calls", fmt.Sprint(slices.DeleteFunc(c.bed.Denials(), func(call awsbed.Call) bool {
			// A Node may outlast its instance for as long as this pool waits to repair it.
			isGone := call.Action == "autoscaling:SetInstanceHealth" && call.Resource == "*"
			return isGone || strings.HasSuffix(call.Caller, "/test") || call.Action == "sts:AssumeRoleWithWebIdentity"
		})), "[]")
		c.stopsAndGoes(t)
	})
}

func (c cloudCluster) logControllers(t *testing.T) {
	if t.Failed() {
		t.Log(c.tryOn("control-plane-1", `export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl get events -A --field-selector type=Warning | tail -n 20
			kubectl logs -n kube-system -l app.kubernetes.io/name --all-containers --ignore-errors --prefix --tail=15 | cut -c1-600`).all())
	}
}

func servicesGetBalancers(t *testing.T, c cloudCluster) {
	const annotation = "service.beta.kubernetes.io/aws-load-balancer-"
	for name, kind := range map[string]string{"classic": "", "network": "nlb"} {
		c.feed(fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%sinternal: "true", %[2]stype: %[3]q}},
 spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}`, name, annotation, kind), kubectlBin, "create", "-f", "-").ok(t)
		c.kubectl(t, "wait", "service/"+name, "--for=jsonpath={.status.loadBalancer.ingress[0].hostname}", "--timeout=1m")
	}
	host, worker := c.kubectl(t, "get", "service", "network", "-o", "jsonpath={..hostname}"), c.bed.Instances("workers")[0]
	contains(t, c.inside(t, worker, "curl -fsS --retry 20 --retry-all-errors --retry-delay 1 http://"+host), "served on "+worker.ID)
	contains(t, fmt.Sprint(c.bed.Left()), "classic-balancer")
	c.kubectl(t, "delete", "service", "classic", "--timeout=1m")
	lacks(t, fmt.Sprint(c.bed.Left()), "classic-balancer")
}

// callsAWS is a pod in which Slipway's own program lists a bucket, with the SDK's standard chain of credentials.
const callsAWS = `---
apiVersion: v1
kind: Pod
metadata: {name: %[1]s}
spec:
  serviceAccountName: %[1]s
  restartPolicy: Never
  volumes: [{name: program, hostPath: {path: /opt/cli}}, {name: certs, hostPath: {path: /usr/local/share/ca-certificates}}]
  containers:
    - name: list
      image: %[2]s/library/busybox:stable
      command: [/slipway, list, --state, "s3://acme-jobs"]
      volumeMounts: [{name: program, mountPath: /slipway}, {name: certs, mountPath: /certs}]
      env: [{name: SSL_CERT_DIR, value: /certs}, {name: AWS_REGION, value: eu-west-1}, {name: AWS_EC2_METADATA_SERVICE_ENDPOINT, value: %[3]q}]
`

func podsGetTheirRoles(t *testing.T, c cloudCluster) {
	must(s3.NewFromConfig(c.bed.RootConfig()).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("acme-jobs"),
		CreateBucketConfiguration: &s3types.CreateBucketConfiguration{LocationConstraint: awsbed.Region}}))
	for _, instance := range c.bed.Instances("workers") {
		c.engine(t, "cp", slipwayBin, c.bed.Container(instance.ID)+":/opt/cli")
	}
	for account, phase := range map[string]string{"reader": "Succeeded", "stranger": "Failed"} {
		c.kubectl(t, "create", "serviceaccount", account)
		c.feed(fmt.Sprintf(callsAWS, account, privateRegistry, c.bed.Metadata()), kubectlBin, "create", "-f", "-").ok(t)
		c.kubectl(t, "wait", "pod/"+account, "--for=jsonpath={.status.phase}="+phase, "--timeout=90s")
	}
	contains(t, c.kubectl(t, "logs", "stranger"), "no AWS credentials")
	role := awsname.WorkloadRole(c.name, awsbed.Region, "default/reader")
	equal(t, "the role listed the bucket", slices.ContainsFunc(c.bed.Calls(), func(call awsbed.Call) bool {
		return strings.Contains(call.Caller, role) && call.Action == "s3:ListBucket" && call.Refusal == ""
	}), true)
	tokenOf := func(account string) string {
		return c.kubectl(t, "create", "token", account, "--audience=sts.amazonaws.com")
	}
	// The SDK's own chain would not send this call to the bed.
	assume := func(token string) string {
		_, err := sts.NewFromConfig(c.bed.RootConfig()).AssumeRoleWithWebIdentity(t.Context(), &sts.AssumeRoleWithWebIdentityInput{
			RoleArn: new("arn:aws:iam::" + awsbed.Account + ":role/" + role), RoleSessionName: new("test"), WebIdentityToken: &token})
		return fmt.Sprint(err)
	}
	own, other := tokenOf("reader"), tokenOf("stranger")
	equal(t, "its own token", assume(own), "<nil>")
	contains(t, assume(other), "policy allows it")
	contains(t, assume(own[:strings.LastIndex(own, ".")]+other[strings.LastIndex(other, "."):]), "error in cryptographic primitive")
	c.kubectl(t, "delete", "pod", "reader", "stranger")
}

func claimsGetVolumes(t *testing.T, c cloudCluster) {
	worker := c.bed.Instances("workers")[0]
	c.kubectl(t, "wait", "csinode/"+worker.ID, "--for=jsonpath={.spec.drivers[0].nodeID}="+worker.ID, "--timeout=1m")
	// The annotation is the scheduler's, for the first pod of a claim.
	c.feed(`---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {volume.kubernetes.io/selected-node: `+worker.ID+`}},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}`, kubectlBin, "create", "-f", "-").ok(t)
	c.kubectl(t, "wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound", "--timeout=90s")
	id := c.kubectl(t, "get", "pv", "-o", "jsonpath={..volumeHandle}")
	made := must(ec2.NewFromConfig(c.bed.RootConfig()).DescribeVolumes(t.Context(), &ec2.DescribeVolumesInput{VolumeIds: []string{id}})).Volumes[0]
	equal(t, "the volume", fmt.Sprint(made.VolumeType, *made.Size, *made.Encrypted, *made.AvailabilityZone), fmt.Sprint(types.VolumeTypeGp3, 3, true, worker.Zone))

	driver := ec2.NewFromConfig(c.bed.ConfigOf(c.bed.RoleCredentials(awsname.WorkloadRole(c.name, awsbed.Region, "kube-system/ebs-csi-controller-sa"), "test")))
	_, err := driver.AttachVolume(t.Context(), &ec2.AttachVolumeInput{VolumeId: &id, InstanceId: &worker.ID, Device: new("/dev/xvdaa"), DryRun: new(true)})
	equal(t, "may attach it", awsapi.HasCode(err, "DryRunOperation"), true)
	_, err = driver.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &c.bed.Instances(revision.ControlPlanePool)[0].Volumes[0]})
	equal(t, "is denied etcd's volume", awsapi.IsDenied(err), true)

	c.kubectl(t, "delete", "pvc", "data")
	c.kubectl(t, "wait", "pv", "--all", "--for=delete", "--timeout=1m")
	lacks(t, fmt.Sprint(c.bed.Left()), id)
}
