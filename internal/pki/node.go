package pki

import (
	"crypto"
	"time"

	"slipway/internal/node/kubeobj"
)

// Public returns what a worker may have of the keys.
func (k Keys) Public() Keys { return Keys{ClusterCA + ".crt": k[ClusterCA+".crt"]} }

// IssueForNode signs the key with which a node's kubelet and agent reach the API.
func (k Keys) IssueForNode(node string, key crypto.PublicKey, lifetime time.Duration) ([]byte, error) {
	return k.Issue(ClusterCA, Subject{Name: kubeobj.NodeUserPrefix + node, Groups: []string{"system:nodes"}, Client: true}, key, lifetime)
}

func controlPlaneFiles() []string {
	names := []string{"sa.key", "sa.pub"}
	for _, stem := range []string{ClusterCA, EtcdCA, FrontProxyCA} {
		names = append(names, stem+".crt", stem+".key")
	}
	return names
}

// ForControlPlane returns the files of a control-plane node's PKI directory.
func (k Keys) ForControlPlane() Keys {
	files := Keys{}
	for _, name := range controlPlaneFiles() {
		files[name] = k[name]
	}
	return files
}
