package awsname

import (
	"fmt"
	"strings"

	"slipway/internal/node/versions"
)

// ImageParameter is the public SSM parameter that names the newest image of a
// system: debian, ubuntu or al2023. Only the last depends on Kubernetes.
func ImageParameter(system, arch string, k versions.Kubernetes) string {
	switch system {
	case "ubuntu":
		return "/aws/service/canonical/ubuntu/server/24.04/stable/current/" + arch + "/hvm/ebs-gp3/ami-id"
	case "al2023":
		return fmt.Sprintf("/aws/service/eks/optimized-ami/1.%d/amazon-linux-2023/%s/standard/recommended/image_id", k.Minor, strings.Replace(arch, "amd64", "x86_64", 1))
	default:
		return "/aws/service/debian/release/13/latest/" + arch
	}
}
