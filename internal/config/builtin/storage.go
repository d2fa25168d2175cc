package builtin

import (
	"encoding/json"
	"slices"
	"strconv"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
)

var (
	provisionerImage = artifact.Recipe{Image: "docker.io/rancher/local-path-provisioner:v0.0.37", Programs: []string{"local-path-provisioner"}}
	// volumeHelperImage makes and removes a volume's directory.
	volumeHelperImage = artifact.Recipe{Image: "docker.io/library/busybox:1.37.0", Programs: []string{"busybox"}}
)

const defaultClass = "storageclass.kubernetes.io/is-default-class"

// storage has no volume and no claim among its objects, so turning it off deletes no data.
var storage = Addon{
	Name: "slipway/storage",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("storage"), cluster.Platform.Storage != nil && cluster.Provider.Cloud() == nil
	},
	Objects: storageObjects,
	Images:  []artifact.Recipe{provisionerImage, volumeHelperImage},
}

func storageObjects(in Inputs) []fields {
	const name = "local-path-provisioner"
	settings, helper := in.Cluster.Platform.Storage, in.image(volumeHelperImage)
	health := fields{"path": "/health", "port": 8080} // Its /ready would use up its share of requests to the API.
	w := workload{name: name, namespace: systemNamespace, image: in.image(provisionerImage), cpu: "10m", memory: "32Mi",
		// Settings are flags, so that a change of them makes a new pod.
		args: map[string]spec.Values{"namespace": {systemNamespace}, "service-account-name": {name}, "configmap-name": {name}, "helper-image": {helper},
			"config": {inJSON(fields{"nodePathMap": []fields{{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": []string{settings.Path}}}})}},
		container: fields{"command": []string{name, "start"}, "readinessProbe": probe(health), "livenessProbe": patientProbe(health)},
	}
	helperPod := fields{"apiVersion": "v1", "kind": "Pod", "metadata": fields{"name": "volume-helper"}, "spec": fields{
		"priorityClassName": "system-node-critical", "tolerations": []fields{{"operator": "Exists"}},
		"containers": []fields{{"name": "helper", "image": helper, "imagePullPolicy": "IfNotPresent"}}}}
	// A pod may run as any user. The node's own users are kept out, unless the directory is one that others use too.
	setup := `mkdir -p -m 777 "$VOL_DIR"`
	if settings.Path == paths.VolumeDir {
		setup += " && chmod 700 " + paths.VolumeDir
	}
	scripts := fields{"apiVersion": "v1", "kind": "ConfigMap", "metadata": w.metadata(), "data": fields{"helperPod.yaml": inJSON(helperPod),
		"setup":    setup,
		"teardown": `rm -rf -- "${VOL_DIR:?}"`}}
	class := fields{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": fields{"name": "local-path", "annotations": fields{
		defaultClass:        strconv.FormatBool(settings.IsDefault()),
		"defaultVolumeType": "local", // kubelet gives a hostPath volume no fsGroup.
	}}, "provisioner": "rancher.io/local-path", "volumeBindingMode": "WaitForFirstConsumer", "reclaimPolicy": "Delete"}
	return slices.Concat(w.deployment("Recreate"), []fields{scripts, class},
		w.account().grant("", rule("", "pods", "get", "list", "watch", "create", "delete"), rule("", "pods/log", "get"),
			named(reading("", "configmaps"), name)),
		w.account().grant("Cluster", reading("", "nodes", "persistentvolumeclaims"), reading("storage.k8s.io", "storageclasses"),
			rule("", "persistentvolumeclaims", "update"), rule("", "persistentvolumes", "get", "list", "watch", "create", "patch", "update", "delete"),
			rule("", "events", "create", "patch")))
}

func inJSON(value any) string {
	text, _ := json.Marshal(value) // Plain data.
	return string(text)
}
