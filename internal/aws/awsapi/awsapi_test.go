package awsapi_test

import (
	"errors"
	"testing"

	"github.com/aws/smithy-go"

	"slipway/internal/aws/awsapi"
	"slipway/internal/config/problem/problemtest"
)

func TestErrorsNameThePermissionOrTheCause(t *testing.T) {
	denied := &smithy.GenericAPIError{Code: "AccessDenied", Message: "request 4711"}
	for want, call := range map[string]*smithy.OperationError{
		"AWS denied s3:ListBucket; allow it to the identity in use":                           {ServiceID: "S3", OperationName: "ListObjectsV2", Err: denied},
		"AWS denied elasticloadbalancing:DeleteLoadBalancer; allow it to the identity in use": {ServiceID: "Elastic Load Balancing v2", OperationName: "DeleteLoadBalancer", Err: denied},
		"autoscaling:SetDesiredCapacity: ValidationError: too many":                           {ServiceID: "Auto Scaling", OperationName: "SetDesiredCapacity", Err: &smithy.GenericAPIError{Code: "ValidationError", Message: "too many"}},
		"ec2:RunInstances: connection refused":                                                {ServiceID: "EC2", OperationName: "RunInstances", Err: errors.New("connection refused")},
	} {
		explained := awsapi.Explain(call)
		problemtest.Equal(t, explained.Error(), want)
		problemtest.Equal(t, awsapi.Explain(explained).Error(), want)
		if awsapi.IsDenied(explained) != errors.Is(call, denied) {
			t.Errorf("%q: IsDenied is %v", want, awsapi.IsDenied(explained))
		}
	}
}
