// Package join admits an instance to a cluster by its IAM role, with no shared
// secret. The instance signs a call to STS that names a challenge and its new
// key; a control-plane node makes that call, and so learns who is asking.
package join

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"slipway/internal/aws/awsname"
	"slipway/internal/node/protocol"
)

// The service's paths. Both take a POST.
const (
	ChallengePath = "/v1/challenge"
	JoinPath      = "/v1/join"
)

// bindingHeader is signed, so the proof is good for nothing but what it names.
const bindingHeader = "x-slipway-join"

// Request asks for a certificate.
type Request struct {
	Challenge string `json:"challenge"`
	PublicKey []byte `json:"publicKey"`
	// Proof is the query of a presigned GetCallerIdentity.
	Proof string `json:"proof"`
}

func (r Request) binding(clusterUID string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", clusterUID, r.Challenge, r.PublicKey)))
}

func stsAddress(region string) string { return "https://" + awsname.Host("sts", region) }

// Sign fills in the proof.
func (r *Request) Sign(ctx context.Context, cfg aws.Config, clusterUID string) error {
	client := sts.NewFromConfig(cfg, sts.WithAPIOptions(smithyhttp.SetHeaderValue(bindingHeader, r.binding(clusterUID))),
		func(o *sts.Options) { o.BaseEndpoint = new(stsAddress(cfg.Region)) })
	signed, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	address, err := url.Parse(signed.URL)
	if err == nil {
		r.Proof = address.RawQuery
	}
	return err
}

// Ask tries each control-plane node, until one gives the instance its identity.
func Ask(ctx context.Context, cfg aws.Config, boot protocol.Boot, publicKey []byte) (enrolment protocol.Enrolment, err error) {
	troubles := []error{errors.New("no control-plane node admits this instance")}
	for _, address := range boot.ControlPlane {
		service, request := NewClient(net.JoinHostPort(address, protocol.JoinPort), boot.CA), Request{PublicKey: publicKey}
		if err = service.Post(ctx, ChallengePath, nil, &request.Challenge); err == nil {
			err = request.Sign(ctx, cfg, boot.ClusterUID)
		}
		if err == nil {
			err = service.Post(ctx, JoinPath, request, &enrolment)
		}
		if err == nil {
			return enrolment, nil
		}
		troubles = append(troubles, err)
	}
	return enrolment, errors.Join(troubles...)
}

// Client talks to one node's service.
type Client struct {
	address string
	http    *http.Client
}

// NewClient trusts only the cluster's CA.
func NewClient(address string, ca []byte) Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return Client{address, &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 3 * time.Second}).DialContext, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}}
}

// Post sends and receives JSON.
func (c Client) Post(ctx context.Context, path string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
		return fmt.Errorf("%s refuses: %s", c.address, strings.TrimSpace(string(reason)))
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
