// Package shape names the properties that only a new machine can change.
package shape

import "strings"

// These keys are stored in EC2 tags, container labels and the state. A node whose stored
// keys differ from the wanted ones is replaced, so a key must never change. Reword Label instead.
const (
	UserData        = "user data"
	Ports           = "the published ports"
	Image           = "the image"
	InstanceType    = "instance types"
	Subnet          = "subnets"
	Disk            = "the disk"
	Spot            = "spot"
	SecurityGroups  = "security groups"
	MetadataHops    = "metadata hops"
	InstanceProfile = "instance profile"

	mountPrefix = "the mount at "
)

// Mount is the key for the mount of a data directory.
func Mount(dir string) string { return mountPrefix + dir }

// IsOfProvider reports whether a key is about the machine itself, and not about what Slipway puts on it.
func IsOfProvider(key string) bool { return key != UserData && !strings.HasPrefix(key, mountPrefix) }

var labels = map[string]string{
	UserData:        "user data",
	Ports:           "the published ports",
	Image:           "the image",
	InstanceType:    "the instance type",
	Subnet:          "the subnet",
	Disk:            "the disk",
	Spot:            "the use of Spot",
	SecurityGroups:  "security groups",
	MetadataHops:    "the hop limit of metadata",
	InstanceProfile: "the instance profile",
}

// Label returns the words that a plan uses for a key.
func Label(key string) string {
	if dir, isMount := strings.CutPrefix(key, mountPrefix); isMount {
		return "the mount at " + dir
	}
	if label, isKnown := labels[key]; isKnown {
		return label
	}
	return key
}
