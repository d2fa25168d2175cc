package awsbed

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/ipv4"
)

func (b *Bed) startMetadata() {
	b.metadata = "http://" + b.serve(b.listen(b.Gateway()+":0"), b.serveMetadata)
}

type metadataToken struct {
	instance string
	expires  time.Time
}

const lifetimeHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"

// serveMetadata speaks IMDSv2 only.
func (b *Bed) serveMetadata(w http.ResponseWriter, r *http.Request) {
	instance, _ := b.state().instanceAt(source(r))
	stored, _ := b.tokens.Load(r.Header.Get("X-Aws-Ec2-Metadata-Token"))
	token, _ := stored.(metadataToken)
	seconds, _ := strconv.Atoi(r.Header.Get(lifetimeHeader))
	switch wantsToken := r.Method == http.MethodPut && r.URL.Path == "/latest/api/token"; {
	case instance.State != "running":
		w.WriteHeader(http.StatusForbidden)
	case wantsToken && (seconds < 1 || seconds > 21600):
		w.WriteHeader(http.StatusBadRequest)
	case wantsToken:
		text := rand.Text()
		b.tokens.Store(text, metadataToken{instance.ID, time.Now().Add(time.Duration(seconds) * time.Second)})
		// With one hop, the answer ends at the instance, and no pod behind it gets a token.
		b.report(ipv4.NewConn(r.Context().Value(connKey{}).(net.Conn)).SetTTL(instance.Hops))
		w.Header().Set(lifetimeHeader, strconv.Itoa(seconds))
		fmt.Fprint(w, text)
	case token.instance != instance.ID || time.Now().After(token.expires):
		w.WriteHeader(http.StatusUnauthorized)
	default:
		if value := b.metadataAt(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/latest/"), "/"), instance); value != "" {
			fmt.Fprint(w, value)
		} else {
			http.NotFound(w, r)
		}
	}
}

func (b *Bed) metadataAt(path string, i Instance) string {
	indented := func(fields map[string]any) string {
		return strings.ReplaceAll(string(must(json.MarshalIndent(fields, "", "  "))), `": `, `" : `)
	}
	switch path {
	case "user-data":
		return string(i.UserData)
	case "meta-data/spot/instance-action":
		if at, isGiven := b.notices.Load(i.ID); isGiven {
			return indented(map[string]any{"action": "terminate", "time": at})
		}
	case "meta-data/autoscaling/target-lifecycle-state":
		for _, group := range b.state().Groups {
			if slices.Contains(group.Held, i.ID) {
				return "Terminated"
			} else if slices.Contains(group.Instances, i.ID) {
				return "InService"
			}
		}
	case "dynamic/instance-identity/document":
		return indented(map[string]any{"accountId": Account, "region": Region, "availabilityZone": i.Zone, "instanceId": i.ID,
			"instanceType": i.Type, "imageId": i.Image, "privateIp": i.Address})
	case "meta-data/iam/security-credentials/" + i.Role:
		access, now := b.RoleCredentials(i.Role, i.ID), time.Now().UTC().Truncate(time.Second)
		return indented(map[string]any{"Code": "Success", "Type": "AWS-HMAC", "LastUpdated": now, "Expiration": now.Add(6 * time.Hour),
			"AccessKeyId": access.AccessKeyID, "SecretAccessKey": access.SecretAccessKey, "Token": access.SessionToken})
	}
	return map[string]string{"instance-id": i.ID, "instance-type": i.Type, "ami-id": i.Image, "local-ipv4": i.Address, "public-ipv4": i.PublicAddress,
		"hostname": i.Hostname, "local-hostname": i.Hostname, "placement/region": Region, "placement/availability-zone": i.Zone,
		"services/domain": "amazonaws.com", "services/partition": "aws", "iam/security-credentials": i.Role}[strings.TrimPrefix(path, "meta-data/")]
}
