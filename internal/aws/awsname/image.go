package awsname

import (
	"cmp"
	"fmt"
	"strings"

	"slipway/internal/node/versions"
)

// ImageParameter is the public SSM parameter that names the newest image of a
// system: debian, ubuntu, al2023 or al2023-nvidia. Only the last two depend on Kubernetes.
func ImageParameter(system, arch string, k versions.Kubernetes) string {
	switch system {
	case "ubuntu":
		return "/aws/service/canonical/ubuntu/server/24.04/stable/current/" + arch + "/hvm/ebs-gp3/ami-id"
	case "al2023", "al2023-nvidia":
		variant := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(system, "al2023"), "-"), "standard")
		return fmt.Sprintf("/aws/service/eks/optimized-ami/1.%d/amazon-linux-2023/%s/%s/recommended/image_id", k.Minor,
			strings.Replace(arch, "amd64", "x86_64", 1), variant)
	default:
		return "/aws/service/debian/release/13/latest/" + arch
	}
}

// IsParameter tells what ImageParameter returns from the id of an AMI.
func IsParameter(image string) bool { return strings.HasPrefix(image, "/") }
