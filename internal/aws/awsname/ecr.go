package awsname

import "regexp"

var ecrHost = regexp.MustCompile(`^(\d{12})\.dkr\.ecr(?:-fips)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?(?:/|$)`)

// ParseECR reports whether a registry or an image is in ECR, and where.
func ParseECR(name string) (account, region string, isECR bool) {
	if match := ecrHost.FindStringSubmatch(name); match != nil {
		return match[1], match[2], true
	}
	return "", "", false
}
