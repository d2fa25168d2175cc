// Package migrate brings what an earlier release stored to today's form.
// Outside it, a field that an earlier release left out is merely optional.
//
// A migration keeps its number for good.
//
//	1  state.json  0.1, 0.2  Flags become operations
//	2  state.json  0.1, 0.2  A Karpenter pool with no settings is an object
//	3  keys.json   0.1       The SSH key is stored, and no longer derived
//	4  state.json  0.1       The image of etcd that the state does not name
//	5  a Revision  0.1       Manifests with flags in the wrong order are made again
//	6  a Revision  0.1, 0.2  A manifest that can start an empty etcd is made again
//	7  a node      0.1       The pod network's config becomes private
//	8  a node      0.1, 0.2  The agent's link moves out of /usr/local/bin
//	9  user data   0.1, 0.2  The word "agent" before the agent's commands
//	10  a recording 0.2       A bare key of an Overlay is null. It is document.Flat.WithNullsWritten, as no agent may import that
package migrate
