package join

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"slipway/internal/aws/awsapi"
)

// AWS is what the service asks of it.
type AWS interface {
	// Caller makes a presigned call to the region's STS, and returns the signer's ARN.
	Caller(ctx context.Context, query, binding string) (string, error)
	// Instance returns the zero one if the account has none of that id.
	Instance(ctx context.Context, id string) (Instance, error)
}

// Instance is what EC2 says of one.
type Instance struct {
	ID, State, ProfileARN, Address, Zone, Type string
	Tags                                       map[string]string
}

// NewAWS returns the real one.
func NewAWS(cfg aws.Config) AWS {
	client := ec2.NewFromConfig(cfg)
	return region{name: cfg.Region, describe: client.DescribeInstances, http: &http.Client{Timeout: 10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

type region struct {
	name string
	http *http.Client
	// describe stands for the client, all of which an interface would keep in the binary.
	describe func(context.Context, *ec2.DescribeInstancesInput, ...func(*ec2.Options)) (*ec2.DescribeInstancesOutput, error)
}

// Caller takes no host from the request, so the answer can only be from STS.
func (r region) Caller(ctx context.Context, query, binding string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, stsAddress(r.name)+"/?"+query, nil)
	if err != nil {
		return "", errors.New("the proof is malformed")
	}
	request.Header.Set(bindingHeader, binding)
	response, err := r.http.Do(request)
	if err != nil {
		return "", fmt.Errorf("STS cannot be reached: %w", errors.Unwrap(err)) // Without the address, which holds the proof.
	}
	defer response.Body.Close()
	var answer struct {
		ARN string `xml:"GetCallerIdentityResult>Arn"`
	}
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("STS does not accept the proof: %s", response.Status)
	}
	err = xml.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer)
	return answer.ARN, err
}

func (r region) Instance(ctx context.Context, id string) (found Instance, err error) {
	out, err := r.describe(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	if awsapi.HasCode(err, "InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed") || (err == nil && len(out.Reservations) == 0) {
		return found, nil
	} else if err != nil {
		return found, awsapi.Explain(err)
	}
	for _, instance := range out.Reservations[0].Instances {
		found = Instance{ID: aws.ToString(instance.InstanceId), State: string(instance.State.Name), Address: aws.ToString(instance.PrivateIpAddress),
			Zone: aws.ToString(instance.Placement.AvailabilityZone), Type: string(instance.InstanceType), Tags: map[string]string{}}
		if instance.IamInstanceProfile != nil {
			found.ProfileARN = aws.ToString(instance.IamInstanceProfile.Arn)
		}
		for _, tag := range instance.Tags {
			found.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
	}
	return found, nil
}
