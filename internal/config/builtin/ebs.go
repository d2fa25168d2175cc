package builtin

import (
	"slices"
	"strconv"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// EBSAddon is EKS's name for the driver, and EBSAccount the service account of its controller.
const (
	EBSAddon   = "aws-ebs-csi-driver"
	EBSAccount = "ebs-csi-controller-sa"
)

const (
	ebsDriver     = "ebs.csi.aws.com"
	ebsImage      = "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.62.0"
	sidecarImages = "registry.k8s.io/sig-storage/"
	kubeletDir    = "/var/lib/kubelet"
	csiSocket     = "/csi/csi.sock"
	storageGroup  = "storage.k8s.io"
)

// ebs has no volume and no claim among its objects, so turning it off deletes no data.
var ebs = Addon{
	Name: "slipway/ebs",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("storage"), cluster.Platform.Storage != nil && cluster.Provider.Cloud() != nil
	},
	Objects: ebsObjects,
	Rights:  ebsRights,
	Account: EBSAccount,
}

func ebsObjects(in Inputs) []fields {
	if in.Cluster.Provider.EKS != nil {
		return []fields{ebsClass(in)} // EKS runs the driver.
	}
	driver := fields{"apiVersion": storageGroup + "/v1", "kind": "CSIDriver", "metadata": fields{"name": ebsDriver},
		"spec": fields{"attachRequired": true, "podInfoOnMount": false, "fsGroupPolicy": "File"}}
	return slices.Concat([]fields{ebsClass(in), driver}, ebsController(in), ebsNodePlugin(in))
}

// ebsClass is named after what it gives, since a class's parameters cannot change.
func ebsClass(in Inputs) fields {
	settings, name := in.Cluster.Platform.Storage, "gp3"
	parameters := fields{"type": "gp3", "encrypted": "true"}
	if settings.KMSKey != "" {
		name, parameters["kmsKeyId"] = name+"-"+revision.Hash(settings.KMSKey)[:8], settings.KMSKey
	}
	return fields{"apiVersion": storageGroup + "/v1", "kind": "StorageClass",
		"metadata":    fields{"name": name, "annotations": fields{defaultClass: strconv.FormatBool(settings.IsDefault())}},
		"provisioner": ebsDriver, "parameters": parameters, "volumeBindingMode": "WaitForFirstConsumer", "reclaimPolicy": "Delete",
		"allowVolumeExpansion": true}
}

var socketMount = fields{"name": "socket", "mountPath": "/csi"}

func csiSidecar(in Inputs, name, tag string, args map[string]spec.Values) workload {
	args["csi-address"] = spec.Values{csiSocket}
	return workload{name: name, image: in.Images.Resolve(sidecarImages+name+":"+tag, in.At), cpu: "10m", memory: "32Mi", args: args,
		container: fields{"volumeMounts": []fields{socketMount}}}
}

func ebsController(in Inputs) []fields {
	login := in.credentialsOf(EBSAccount)
	w := workload{name: EBSAccount, namespace: systemNamespace, image: in.Images.Resolve(ebsImage, in.At), cpu: "10m", memory: "40Mi",
		args: map[string]spec.Values{"endpoint": {"unix://" + csiSocket}, "batching": {"true"}, "k8s-tag-cluster-id": {in.Name}},
		pod:  fields{"volumes": append(login.volumes, fields{"name": "socket", "emptyDir": fields{}})},
		// One pod runs at a time, but one that is cut off with its node may still be at work.
		sidecars: []workload{
			csiSidecar(in, "csi-provisioner", "v6.3.0", map[string]spec.Values{"leader-election": {"true"}, "timeout": {"60s"},
				"default-fstype": {"ext4"}, "extra-create-metadata": {"true"}}),
			csiSidecar(in, "csi-attacher", "v4.12.0", map[string]spec.Values{"leader-election": {"true"}, "timeout": {"6m"}}),
			csiSidecar(in, "csi-resizer", "v2.2.1",
				map[string]spec.Values{"leader-election": {"true"}, "timeout": {"60s"}, "handle-volume-inuse-error": {"false"}}),
		}}
	w.container = fields{"name": "ebs-plugin", "args": append([]string{"controller"}, w.flags()...), "env": login.env,
		"volumeMounts": append(login.mounts, socketMount)}
	return slices.Concat(w.deployment("Recreate"),
		w.account().grant("", rule("coordination.k8s.io", "leases", "get", "list", "watch", "create", "update", "delete")),
		w.account().grant("Cluster", reading("", "nodes", "pods", "persistentvolumes", "persistentvolumeclaims"),
			reading(storageGroup, "storageclasses", "csinodes", "volumeattachments", "volumeattributesclasses"),
			rule("", "persistentvolumes", "create", "patch", "delete"), rule("", "persistentvolumeclaims", "update", "patch"),
			rule("", "persistentvolumeclaims/status", "patch"), rule("", "events", "list", "watch", "create", "update", "patch"),
			rule(storageGroup, "volumeattachments", "patch"), rule(storageGroup, "volumeattachments/status", "patch")))
}

func ebsNodePlugin(in Inputs) []fields {
	const socketDir = kubeletDir + "/plugins/" + ebsDriver
	onHost := func(name, path, kind string) fields {
		return fields{"name": name, "hostPath": fields{"path": path, "type": kind}}
	}
	registrar := csiSidecar(in, "csi-node-driver-registrar", "v2.17.0", map[string]spec.Values{"kubelet-registration-path": {socketDir + "/csi.sock"}})
	registrar.container = fields{"securityContext": fields{"runAsUser": 0, "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true},
		"volumeMounts": []fields{socketMount, {"name": "registration", "mountPath": "/registration"}}}
	w := workload{name: "ebs-csi-node", namespace: systemNamespace, image: in.Images.Resolve(ebsImage, in.At), cpu: "10m", memory: "40Mi",
		// Off the host's network it cannot take the node's role, and so learns of its instance from the Node.
		args: map[string]spec.Values{"endpoint": {"unix://" + csiSocket}, "metadata-sources": {"kubernetes"}},
		pod: fields{"hostNetwork": false, "volumes": []fields{onHost("kubelet", kubeletDir, "Directory"), onHost("socket", socketDir, "DirectoryOrCreate"),
			onHost("registration", kubeletDir+"/plugins_registry", "Directory"), onHost("devices", "/dev", "Directory")}},
		sidecars: []workload{registrar}}
	w.container = fields{"name": "ebs-plugin", "args": append([]string{"node"}, w.flags()...), "env": []fields{fromPod("CSI_NODE_NAME", "spec.nodeName")},
		"securityContext": fields{"runAsUser": 0, "privileged": true, "readOnlyRootFilesystem": true},
		// A node that is drained keeps the plugin until its volumes are detached.
		"lifecycle": fields{"preStop": fields{"exec": fields{"command": []string{EBSAddon, "pre-stop-hook"}}}},
		"volumeMounts": []fields{socketMount, {"name": "kubelet", "mountPath": kubeletDir, "mountPropagation": "Bidirectional"},
			{"name": "devices", "mountPath": "/dev"}}}
	// Without the right to patch Nodes, no node's plugin can change another node.
	return slices.Concat(w.daemonSet(), w.account().grant("Cluster", reading("", "nodes"), reading(storageGroup, "volumeattachments", "csinodes")))
}

// ebsRights reach only volumes that the driver made for this cluster: not etcd's, and no node's own.
func ebsRights(cluster *spec.Cluster) []Right {
	if cluster.Spec.Provider.EKS != nil {
		return keyRights(cluster) // AWS's own policy follows the version that EKS runs.
	}
	owner := awsname.OwnerTag(cluster.Metadata.Name)
	ofDriver := func(r Right, tags string) Right {
		return r.when(tags+owner, "owned").when(tags+ebsDriver+"/cluster", "true")
	}
	return append(keyRights(cluster),
		allow("SeeVolumes", "ec2:DescribeAvailabilityZones", "ec2:DescribeInstances", "ec2:DescribeInstanceTypes", "ec2:DescribeSnapshots", "ec2:DescribeTags",
			"ec2:DescribeVolumes", "ec2:DescribeVolumesModifications", "ec2:DescribeVolumeStatus"),
		ofDriver(allow("MakeVolumes", "ec2:CreateVolume").inEC2(cluster, "volume/*"), "aws:RequestTag/"),
		// It learns how many IOPS a type may have from the answer to a dry run.
		allow("AskForLimits", "ec2:CreateVolume").inEC2(cluster, "volume/*").when("aws:RequestTag/CSIVolumeName", "IopsLimitDryRun"),
		allow("TagNewVolumes", "ec2:CreateTags").inEC2(cluster, "volume/*").when("ec2:CreateAction", "CreateVolume"),
		ofDriver(allow("ChangeOwnVolumes", "ec2:AttachVolume", "ec2:DeleteVolume", "ec2:DetachVolume", "ec2:ModifyVolume").inEC2(cluster, "volume/*"),
			"aws:ResourceTag/"),
		allow("AttachToOwnNodes", "ec2:AttachVolume", "ec2:DetachVolume").inEC2(cluster, "instance/*").when("aws:ResourceTag/"+awsname.ClusterTag,
			cluster.Metadata.Name))
}
