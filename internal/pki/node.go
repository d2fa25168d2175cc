package pki

import (
	"crypto"
	"time"
)

// Public returns what a worker may have of the keys.
func (k Keys) Public() Keys { return Keys{ClusterCA + ".crt": k[ClusterCA+".crt"]} }

// IssueForNode signs the key with which a node's kubelet and agent reach the API.
func (k Keys) IssueForNode(node string, key crypto.PublicKey, lifetime time.Duration) ([]byte, error) {
	return k.Issue(ClusterCA, Subject{Name: "system:node:" + node, Groups: []string{"system:nodes"}, Client: true}, key, lifetime)
}
