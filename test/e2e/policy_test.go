//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var operatorPolicies = must(filepath.Glob(filepath.Join(root, "docs", "aws-operator-policy*.json")))

// unusedRights are those that handlers need only for properties that no template sets, or ever changes.
var unusedRights = strings.Fields(`
	autoscaling:*LoadBalancers autoscaling:*InstanceRefresh autoscaling:*NotificationConfiguration autoscaling:*MetricsCollection
	cloudwatch:PutMetricAlarm cognito-idp:* elastic-inference:* managed-fleets:* s3tables:* vpc-lattice:* vpce:AllowMultiRegion ssm:*ateAssociation ssm:DeleteAssociation
	ec2:AcceptAddressTransfer ec2:*IamInstanceProfile* ec2:ModifyInstanceCreditSpecification ec2:ModifyInstanceMaintenanceOptions ec2:ModifyInstancePlacement
	ec2:Modify*DnsNameOptions ec2:*MonitorInstances ec2:*NatGatewayAddress ec2:*assignIpv6Addresses ec2:*assignPrivateIpAddresses ec2:UpdateSecurityGroupRuleDescriptions*
	ec2:*SubnetCidrBlock ec2:CreateVpcEncryptionControl ec2:ModifyVpcTenancy ec2:*VpnGateway ec2:CopyVolumes eks:ActivateCertificateAuthority
	elasticloadbalancing:ModifyCapacityReservation elasticloadbalancing:ModifyIpPools iam:*ClientID* iam:*Thumbprint iam:UpdateRoleDescription
	s3:Put*Configuration s3:CreateBucket*Configuration s3:DeleteBucket*Configuration s3:Put*Acl s3:*BucketCors s3:*BucketWebsite s3:*BucketReplication
	s3:DeleteBucketEncryption s3:DeleteBucketLifecycle s3:PutBucketLogging s3:PutBucketNotification s3:PutBucketOwnershipControls`)

func TestTheOperatorsPolicyHasWhatHandlersDeclare(t *testing.T) {
	known := slices.Clone(unusedRights)
	for _, file := range operatorPolicies {
		var policy struct{ Statement []struct{ Action []string } }
		check(t, json.Unmarshal(must(os.ReadFile(file)), &policy))
		for _, statement := range policy.Statement {
			known = append(known, statement.Action...)
		}
	}
	var source []byte
	for _, file := range must(filepath.Glob(filepath.Join(root, "internal/provider/aws/template/types_*.go"))) {
		source = append(source, must(os.ReadFile(file))...)
	}
	kinds := regexp.MustCompile(`return "(\w+)::(\w+)"`).FindAllStringSubmatch(string(source), -1)
	equal(t, "the resource types are found", len(kinds) > 30, true)
	for _, kind := range kinds {
		var schema struct {
			Handlers map[string]struct{ Permissions []string }
		}
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(schemaDir, "cloudformation/aws", strings.ToLower(kind[1]+"/"+kind[2]+".json")))), &schema))
		delete(schema.Handlers, "list") // No stack calls it.
		for handler, about := range schema.Handlers {
			for _, right := range about.Permissions {
				// A wildcard in the list is met by the calls of that kind that the policy names.
				if !slices.ContainsFunc(known, func(allowed string) bool { return covers(allowed, right) || covers(right, allowed) }) {
					t.Errorf("to %s %s::%s takes %s", handler, kind[1], kind[2], right)
				}
			}
		}
	}
}

func covers(pattern, action string) bool {
	return must(path.Match(strings.ToLower(pattern), strings.ToLower(action)))
}
