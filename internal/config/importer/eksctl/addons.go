package eksctl

import (
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/spec"
)

// controllers holds the service account of each add-on that calls AWS, and the policy that eksctl gives it unasked.
var controllers = map[string]struct{ namespace, account, policy string }{
	"aws-efs-csi-driver":              {"kube-system", "efs-csi-controller-sa", efsDriverPolicy},
	"aws-fsx-csi-driver":              {"kube-system", "fsx-csi-controller-sa", ""},
	"aws-mountpoint-s3-csi-driver":    {"kube-system", "s3-csi-driver-sa", ""},
	"amazon-cloudwatch-observability": {"amazon-cloudwatch", "cloudwatch-agent", "CloudWatchAgentServerPolicy"},
	"external-dns":                    {"external-dns", "external-dns", ""},
}

func (r reader) addons(doc *source.Field) {
	if !doc.Get("addonsConfig.disableDefaultAddons").True() {
		r.Platform().Set("metrics", true) // eksctl installs it unasked.
	}
	doc.Get("addonsConfig.disableDefaultAddons").MootIf("false")
	doc.Get("addonsConfig").Explain(source.Reasons{"autoApplyPodIdentityAssociations": source.Moot,
		"disableDefaultAddons": "a cluster of Slipway's on EKS always has the VPC CNI, kube-proxy and CoreDNS"})
	for _, addon := range doc.Get("addons").Items() {
		r.addon(addon)
	}
	if karpenter := doc.Get("karpenter"); karpenter != nil {
		r.karpenter(karpenter)
	}
}

func (r reader) karpenter(from *source.Field) {
	r.Platform().Set("karpenter", draft.Of(true, from).Noted("Slipway installs its own version of Karpenter; import the NodePools along with this file"))
}

func (r reader) addon(addon *source.Field) {
	name := addon.Get("name")
	settings := draft.Of(draft.Map{}, name)
	if values := addon.Get("configurationValues"); values.Shape() == document.Single {
		for _, embedded := range values.Embedded() {
			settings.Set("values", embedded)
		}
	}
	if version := addon.Get("version"); !r.HasOtherVersion && strings.Contains(version.Text(), "-eksbuild.") {
		settings.Set("version", draft.Text(version))
	}
	addon.Explain(source.Reasons{"version resolveConflicts tags useDefaultPodIdentityAssociations publishers types owners": source.Moot})
	isImplied := true
	switch strings.ToLower(name.Text()) {
	case "eks-pod-identity-agent":
		addon.Because(source.Moot) // It comes with the first role.
		return
	case "aws-ebs-csi-driver":
		r.storage(name)
	case "metrics-server":
		r.Platform().Set("metrics", true, name)
	case "vpc-cni":
		if enforces := settings.Get("values", "enableNetworkPolicy"); enforces.String() == "true" {
			r.Platform().Set("networkPolicy", true)
		}
	case "coredns", "kube-proxy":
	default:
		isImplied = false
		r.addonRole(addon)
	}
	if isImplied {
		name.Carry()
		addon.Explain(source.Reasons{"attachPolicyARNs attachPolicy wellKnownPolicies serviceAccountRoleARN podIdentityAssociations": source.Moot})
	}
	if !isImplied || settings.Get("values") != nil || settings.Get("version") != nil {
		r.Spec.Add("addons", draft.Map{"name": name.Text(), "eks": settings})
	}
}

func (r reader) addonRole(addon *source.Field) {
	r.associations(addon.Get("podIdentityAssociations"))
	controller, isKnown := controllers[addon.Get("name").Text()]
	if !isKnown {
		addon.Explain(source.Reasons{"attachPolicyARNs attachPolicy wellKnownPolicies serviceAccountRoleARN": source.Needed("give the add-on's service account these rights under workloadRoles")})
		return
	}
	role := r.WorkloadRole(controller.namespace, controller.account)
	r.addRights(role, account{arns: addon.Get("attachPolicyARNs"), policy: addon.Get("attachPolicy"), known: addon.Get("wellKnownPolicies"),
		exists: addon.Get("serviceAccountRoleARN")})
	if role.Get("policyARNs") == nil && role.Get("statements") == nil && role.Get("roleARN") == nil {
		r.Grant(role, draft.Grant{Managed: controller.policy}, addon.Get("name"))
	}
}

// controlPlane reads the logs and the key.
func (r reader) controlPlane(doc *source.Field) {
	r.ControlPlane().Set("kmsKey", draft.Text(doc.Get("secretsEncryption.keyARN")))
	for _, kind := range doc.Get("cloudWatch.clusterLogging.enableTypes").Items() {
		if !kind.Is("*", "all") {
			r.ControlPlane().Add("logs", draft.Text(kind))
			continue
		}
		for _, each := range spec.EKSLogs {
			r.ControlPlane().Add("logs", each, kind)
		}
	}
	doc.Get("cloudWatch.clusterLogging.logRetentionInDays").Because("the log group keeps its logs for ever; set its retention in CloudWatch")
}
